// What the mock plugin adds when it passes for an NVIDIA GPU.
#pragma once

#include <pjrt_c_api.h>

/// The driver's ordinal of a device, which is on purpose not its id.
constexpr int mock_gpu_ordinal(int device_id) { return 7 - device_id; }

/// Makes `table` give and take the mock driver's addresses.
void hide_memory(const PJRT_Api& real, PJRT_Api& table);

/// Makes `table` register and call handlers as a GPU's plugin does.
void call_as_a_gpu(PJRT_Api& table);
