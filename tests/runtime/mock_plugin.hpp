#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <string>

/// What a test and one copy of the mock plugin share. The plugin exports it as `mock_state`.
struct MockState {
  // Set before the plugin is opened.
  std::string real_plugin;
  std::string platform = "cpu";
  int major_version = 0;
  int minor_version = 81;
  /// How many functions the table admits to; 0 for all.
  std::size_t function_count = 0;
  bool lacks_memory_stats = false;
  /// At most one copy in a process, which must then not open the CPU.
  bool calls_as_a_gpu = false;

  /// What becomes of an untyped call's registration.
  enum class Registration { works, fails, is_ignored } registration = Registration::works;
  std::map<std::string, void*> untyped_calls;

  std::atomic<int> live_clients = 0;
  std::atomic<int> live_buffers = 0;
  /// Requests for an address, which the host must not make of an accelerator.
  std::atomic<int> pointer_requests = 0;
  /// Calls whose struct a newer plugin would have refused, or read rubbish from.
  std::atomic<int> unpadded_calls = 0;
  /// As "cuda": addresses that were unpinned or not the GPU's, and pins that outlived their buffers.
  std::atomic<int> misuses = 0;
  /// As "cuda": views and pinned buffers that a run was free to consume.
  std::atomic<int> unguarded_arguments = 0;
  /// Those of the last client, as "name:type=value;".
  std::string client_options;
};

extern "C" __attribute__((visibility("default"))) MockState mock_state;
