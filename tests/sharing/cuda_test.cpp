// Sharing a GPU's memory, with the mock plugin over the mock driver.

#include <dlpack.h>

#include <atomic>
#include <future>

#include <hilo/sharing.hpp>

#include "runtime/mock_cuda.hpp"
#include "runtime/mock_fixture.hpp"
#include "runtime/mock_gpu.hpp"

namespace hilo::test {
namespace {

using namespace std::chrono_literals;

class GpuSharing : public WithMockPlugin {
 protected:
  void TearDown() override {
    EXPECT_EQ(mock_->misuses, 0);
    EXPECT_EQ(mock_cuda::faults(), "");
  }

  static void* put_on(const Device& device, Tensor& tensor) {
    return mock_cuda::expose(mock_gpu_ordinal(device.id()), tensor.mutable_bytes().data(),
                             tensor.bytes().size());
  }
  static Floats floats_at(const void* address) {
    const auto* first = static_cast<const float*>(mock_cuda::resolve(address));
    return first != nullptr ? Floats(first, first + 4) : Floats();
  }
};

TEST_F(GpuSharing, SharedMemoryIsNeverOfferedToARunToOverwrite) {
  const Device device = open_cuda(":1");
  Tensor theirs = Tensor::parse("4xf32=7");
  const Buffer imported = import_pointer(device, theirs.type(), put_on(device, theirs));
  const Buffer x = upload(device, "4xf32=3");
  const auto exported = export_pointer(x);
  const Executable run = device.compile(in_place_program(), here);
  const auto results = run(donate(imported), donate(x));
  EXPECT_EQ(results[1].to_vector<float>(), Floats(4, 21));
  EXPECT_EQ(floats_at(exported.handle), Floats(4, 3));
  EXPECT_EQ(theirs.to_vector<float>(), Floats(4, 7));

  export_pointer(results[0]);  // It stays pinned after its owner has gone.
  EXPECT_EQ(run(donate(results[0]), results[1])[0].to_vector<float>(), Floats(4, 31));
  EXPECT_EQ(mock_->unguarded_arguments, 0);
}

TEST_F(GpuSharing, AnImportIsKeptUntilAQueuedRunHasEnded) {
  const Device device = open_cuda();
  Tensor flags = Tensor::zeros(Type(DType::i32, {2}));
  const auto released = std::make_shared<std::promise<void>>();
  const auto release = released->get_future();
  Buffer imported =
      import_pointer(device, flags.type(), put_on(device, flags), [released] { released->set_value(); });
  const Buffer result = device.compile(gate_program(), here)(imported)[0];
  imported.free();
  EXPECT_EQ(release.wait_for(20ms), std::future_status::timeout);
  std::atomic_ref(flags.mutable_values<std::int32_t>().front()).store(1);
  EXPECT_EQ(result.to_vector<float>(), Floats(4, 1));
  EXPECT_EQ(release.wait_for(60s), std::future_status::ready);
}

TEST_F(GpuSharing, AnIpcHandleLeadsToABufferInsideThePool) {
  const Device device = open_cuda(":2");
  const auto [handle, owner] = export_cuda_ipc(upload(device, "4xf32=1,2,3,4"));
  EXPECT_GT(handle.offset, 0);
  Buffer first = import_cuda_ipc(device, Type::parse("4xf32"), handle);
  const Buffer second = import_cuda_ipc(device, Type::parse("2xf32"), handle);
  EXPECT_EQ(first.to_vector<float>(), (Floats{1, 2, 3, 4}));
  EXPECT_EQ(mock_cuda::open_handles(), 2);
  first.free();
  EXPECT_EQ(mock_cuda::open_handles(), 1);
  EXPECT_EQ(second.to_vector<float>(), (Floats{1, 2}));

  const Buffer empty = upload(device, "0xf32=");
  EXPECT_EQ(import_cuda_ipc(device, empty.type(), export_cuda_ipc(empty).handle).type(), empty.type());
}

TEST_F(GpuSharing, ABadIpcHandleIsAnErrorThatLeavesNothingOpen) {
  const Device device = open_cuda();
  const Buffer x = upload(device, "4xf32=1");
  CudaIpcHandle handle = export_cuda_ipc(x).handle;
  const auto is_refused = [&](std::string_view type, std::string_view words) {
    return fails_with(ErrorCode::invalid_argument, {words},
                      [&] { import_cuda_ipc(device, Type::parse(type), handle); });
  };
  EXPECT_TRUE(is_refused("5xf32", "20 bytes are needed"));
  handle.offset += 4;
  EXPECT_TRUE(is_refused("1xf32", "aligned to 16"));
  handle.offset = ~std::uint64_t{0};
  EXPECT_TRUE(is_refused("1xf32", "allocation has"));
  handle = {};
  EXPECT_TRUE(is_refused("1xf32", "CUDA_ERROR_INVALID_HANDLE"));
}

TEST_F(GpuSharing, EachFailureOfTheDriverIsReportedAndCleanedUp) {
  const Device device = open_cuda();
  const Buffer x = upload(device, "4xf32=1");
  const CudaIpcHandle handle = export_cuda_ipc(x).handle;
  for (const std::string function : {"cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent_v2",
                                     "cuMemGetAddressRange_v2", "cuIpcOpenMemHandle_v2"}) {
    mock_cuda::fail_next(function, 2);
    EXPECT_TRUE(
        fails_with(ErrorCode::out_of_memory, {function}, [&] { import_cuda_ipc(device, x.type(), handle); }));
  }
  mock_cuda::fail_next("cuIpcGetMemHandle", 801);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"allocator"}, [&] { export_cuda_ipc(x); }));
  EXPECT_EQ(import_cuda_ipc(device, x.type(), handle).to_vector<float>(), Floats(4, 1));
}

TEST_F(GpuSharing, DLPackNamesTheGpuAsTheDriverDoes) {
  const Device device = open_cuda(":1");
  const Buffer x = upload(device, "2x2xf32=1,2,3,4");
  DLManagedTensorVersioned* tensor = export_dlpack(x);
  EXPECT_EQ(tensor->dl_tensor.device.device_type, kDLCUDA);
  EXPECT_EQ(tensor->dl_tensor.device.device_id, mock_gpu_ordinal(1));
  EXPECT_EQ(floats_at(tensor->dl_tensor.data), (Floats{1, 2, 3, 4}));
  EXPECT_EQ(export_pointer(import_dlpack(device, tensor, Copying::never)).handle, export_pointer(x).handle);

  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"import it there"},
                         [&] { import_dlpack(device.siblings()[0], export_dlpack(x)); }));
  tensor = export_dlpack(x);
  std::swap(tensor->dl_tensor.strides[0], tensor->dl_tensor.strides[1]);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"not row-major"}, [&] { import_dlpack(device, tensor); }));
  EXPECT_TRUE(
      fails_with(ErrorCode::unsupported, {"packs i4"}, [&] { export_dlpack(upload(device, "2xi4=1")); }));
}

TEST_F(GpuSharing, HostMemoryIsCopiedToAnyAccelerator) {
  const Device device = open_accelerator();
  const Buffer x = upload(cpu(), "4xf32=1,2,3,4");
  EXPECT_EQ(import_dlpack(device, export_dlpack(x)).to_vector<float>(), (Floats{1, 2, 3, 4}));
  EXPECT_EQ(import_shared_memory(device, x.type(), export_shared_memory(x).handle).to_vector<float>(),
            (Floats{1, 2, 3, 4}));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"on the host"},
                         [&] { import_dlpack(device, export_dlpack(x), Copying::never); }));
}

TEST_F(GpuSharing, ADeviceRefusesTheWaysThatItLacks) {
  const Buffer x = upload(open_accelerator(), "4xf32=1");
  constexpr auto unsupported = ErrorCode::unsupported;
  EXPECT_TRUE(fails_with(unsupported, {"mock-gpu", "no addresses"}, [&] { export_pointer(x); }));
  EXPECT_TRUE(fails_with(unsupported, {"no addresses"}, [&] { export_dlpack(x); }));
  EXPECT_TRUE(fails_with(unsupported, {"copy it to the CPU"}, [&] { export_shared_memory(x); }));
  EXPECT_TRUE(fails_with(unsupported, {"NVIDIA"}, [&] { export_cuda_ipc(x); }));
  EXPECT_TRUE(fails_with(unsupported, {"xla:cpu"}, [&] { import_cuda_ipc(cpu(), x.type(), {}); }));
}

}  // namespace
}  // namespace hilo::test
