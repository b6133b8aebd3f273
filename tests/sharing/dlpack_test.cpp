// Tensors that NumPy and JAX never make. The others are in test_with_python.py.

#include <dlpack.h>

#include <hilo/sharing.hpp>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

class DLPack : public testing::Test {
 protected:
  /// Describes the bytes 0, 1, 2 and so on.
  DLManagedTensorVersioned* describe(DLDataType dtype, Dims dims, Dims strides = {},
                                     std::uint64_t offset = 0) {
    dims_ = std::move(dims);
    strides_ = std::move(strides);
    for (std::uint8_t next = 0; std::uint8_t& byte : memory_.mutable_values<std::uint8_t>()) byte = next++;
    managed_ = {.version = {1, 0},
                .manager_ctx = &deletions_,
                .deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); },
                .dl_tensor = {memory_.mutable_bytes().data(),
                              {kDLCPU, 0},
                              static_cast<std::int32_t>(dims_.size()),
                              dtype,
                              dims_.data(),
                              strides_.empty() ? nullptr : strides_.data(),
                              offset}};
    return &managed_;
  }

  static std::string imported(DLManagedTensorVersioned* tensor) {
    return to_string(import_dlpack(cpu(), tensor).view());
  }

  testing::AssertionResult is_refused(ErrorCode code, std::string_view words,
                                      DLManagedTensorVersioned* tensor,
                                      Copying copying = Copying::if_needed) {
    deletions_ = 0;
    auto result = fails_with(code, {"DLPack", words}, [&] { import_dlpack(cpu(), tensor, copying); });
    return deletions_ == 1 ? result : testing::AssertionFailure() << "deleted " << deletions_ << " times";
  }

  static constexpr DLDataType u8{kDLUInt, 8, 1};
  static constexpr DLDataType u4{kDLUInt, 4, 1};
  Tensor memory_ = Tensor::zeros(Type(DType::u8, {256}));
  Dims dims_;
  Dims strides_;
  DLManagedTensorVersioned managed_{};
  int deletions_ = 0;
};

TEST_F(DLPack, AnAlignedOffsetIsUsedInPlaceUntilTheBufferGoes) {
  Buffer buffer = import_dlpack(cpu(), describe(u8, {1, 3}, {999, 1}, 64), Copying::never);
  EXPECT_EQ(export_pointer(buffer).handle, memory_.bytes().data() + 64);
  EXPECT_EQ(to_string(buffer.view()), "[[64, 65, 66]]");
  EXPECT_EQ(deletions_, 0);
  buffer.free();
  EXPECT_EQ(deletions_, 1);
}

TEST_F(DLPack, ACopyLetsTheProducerGoAtOnce) {
  const Buffer buffer = import_dlpack(cpu(), describe({kDLUInt, 16, 1}, {2}, {}, 1));
  EXPECT_EQ(deletions_, 1);
  EXPECT_EQ(buffer.to_vector<std::uint16_t>(), (std::vector<std::uint16_t>{0x0201, 0x0403}));
}

TEST_F(DLPack, LanesAreOneMoreAxis) {
  EXPECT_EQ(imported(describe({kDLUInt, 8, 2}, {3})), "[[0, 1], [2, 3], [4, 5]]");
  EXPECT_EQ(imported(describe({kDLUInt, 8, 2}, {2}, {3})), "[[0, 1], [6, 7]]");
  EXPECT_EQ(imported(describe({kDLUInt, 4, 2}, {2}, {1}, 0x21)), "[[1, 2], [2, 2]]");
}

TEST_F(DLPack, NarrowElementsArePackedFromTheLowestBitUnlessPadded) {
  EXPECT_EQ(imported(describe(u4, {3}, {}, 0x5a)), "[10, 5, 11]");
  EXPECT_EQ(imported(describe(u4, {3}, {-1}, 0x5a)), "[10, 5, 9]");
  EXPECT_EQ(imported(describe({kDLInt, 2, 1}, {4}, {}, 0b11'10'01'00)), "[0, 1, -2, -1]");
  describe(u4, {3})->flags = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
  EXPECT_EQ(imported(&managed_), "[0, 1, 2]");

  DLManagedTensor* legacy = export_legacy_dlpack(upload(cpu(), "3xi4=-1,2,3"));
  const auto* bytes = static_cast<const std::uint8_t*>(legacy->dl_tensor.data);
  EXPECT_THAT(std::vector(bytes, bytes + 2), testing::ElementsAre(0x2f, 0x03));
  legacy->deleter(legacy);
}

TEST_F(DLPack, EveryElementTypeComesBackFromBothForms) {
  for (const DType dtype : all_dtypes()) {
    const Buffer x = cpu().upload(Tensor::parse("3x3xf32=1,1,2,1,2,1,4,1,1").cast(dtype));
    const Buffer back = import_dlpack(cpu(), export_dlpack(x), Copying::never);
    EXPECT_EQ(back.type(), x.type());
    EXPECT_EQ(export_pointer(back).handle, export_pointer(x).handle) << x.type();
    EXPECT_EQ(describe_mismatch(import_dlpack(cpu(), export_legacy_dlpack(x)).read(), x.read()),
              std::nullopt);
  }
}

TEST_F(DLPack, NeitherAnExportNorAnImportIsOverwrittenByADonation) {
  const Buffer x = upload(cpu(), "4xf32=3");
  DLManagedTensorVersioned* exported = export_dlpack(x);
  const Buffer theirs = import_dlpack(cpu(), describe({kDLFloat, 32, 1}, {4}), Copying::never);
  const Tensor before = memory_.clone();
  cpu().compile(in_place_program())(donate(theirs), donate(x));
  EXPECT_EQ(describe_mismatch(memory_, before), std::nullopt);
  EXPECT_EQ(imported(exported), "[3, 3, 3, 3]");
}

TEST_F(DLPack, TheDeleterAndAnEmptyTensorsDataMayBeNull) {
  describe(u8, {0, 2}, {5, 5})->dl_tensor.data = nullptr;
  managed_.deleter = nullptr;
  EXPECT_EQ(import_dlpack(cpu(), &managed_, Copying::never).type(), Type::parse("0x2xui8"));
}

TEST_F(DLPack, WhatCannotBeImportedIsRefusedAndDeleted) {
  constexpr auto invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(is_refused(invalid, "not aligned to 64", describe(u8, {2}, {}, 8), Copying::never));
  EXPECT_TRUE(is_refused(invalid, "strides, [2]", describe(u8, {2}, {2}), Copying::never));
  EXPECT_TRUE(is_refused(invalid, "packed", describe(u4, {2}), Copying::never));
  EXPECT_TRUE(is_refused(invalid, "address space", describe(u8, {3}, {INT64_MIN})));
  EXPECT_TRUE(is_refused(invalid, "-3", describe(u8, {-3})));
  EXPECT_TRUE(is_refused(invalid, "-1", describe(u8, {-1})));
  EXPECT_TRUE(is_refused(invalid, "lanes", describe({kDLUInt, 8, 0}, {2})));
  EXPECT_TRUE(is_refused(ErrorCode::unsupported, "128 bits", describe({kDLFloat, 128, 1}, {2})));
  describe(u8, {2})->dl_tensor.ndim = -1;
  EXPECT_TRUE(is_refused(invalid, "rank", &managed_));
  describe(u8, {2})->dl_tensor.shape = nullptr;
  EXPECT_TRUE(is_refused(invalid, "shape is null", &managed_));
  describe(u8, {2})->dl_tensor.data = nullptr;
  EXPECT_TRUE(is_refused(invalid, "data is null", &managed_));
  describe(u8, {2})->dl_tensor.device = {kDLCUDA, 0};
  EXPECT_TRUE(is_refused(invalid, "is not xla:cpu", &managed_));
  describe(u8, {2})->version.major = 2;
  EXPECT_TRUE(is_refused(ErrorCode::unsupported, "version is 2.0", &managed_));
  EXPECT_TRUE(
      fails_with(invalid, {"null"}, [] { import_dlpack(cpu(), static_cast<DLManagedTensor*>(nullptr)); }));
}

}  // namespace
}  // namespace hilo::test
