#include <hilo/sharing.hpp>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

Floats floats_at(const void* address) {
  return {static_cast<const float*>(address), static_cast<const float*>(address) + 4};
}

TEST(Pointer, AnExportIsTheBuffersOwnMemoryAndOutlivesIt) {
  const std::size_t before = cpu().memory_usage().live_bytes;
  Buffer result = cpu().compile(add_program())(upload(cpu(), "4xf32=1,2,3,4"))[0];
  auto exported = export_pointer(result);
  EXPECT_EQ(exported.handle, result.view().bytes().data());
  result.free();
  EXPECT_EQ(floats_at(exported.handle), (Floats{2, 3, 4, 5}));
  EXPECT_EQ(cpu().memory_usage().live_bytes, before + 16);
  exported.owner.reset();
  EXPECT_EQ(cpu().memory_usage().live_bytes, before);
  EXPECT_TRUE(fails_with(ErrorCode::freed, {"freed"}, [&] { export_pointer(result); }));
}

TEST(Pointer, AnExportWaitsForItsRun) {
  Gate gate(cpu());
  const Buffer pending = gate.submit().results()[0];
  gate.open();
  EXPECT_EQ(floats_at(export_pointer(pending).handle), Floats(4, 1));
}

TEST(Pointer, ADonationOverwritesOnlyWhatIsNotShared) {
  const Executable run = cpu().compile(in_place_program());
  const Buffer x = upload(cpu(), "4xf32=3");
  const Buffer y = upload(cpu(), "4xf32=2");
  const auto exported = export_pointer(x);
  const void* given_back = export_pointer(y).handle;
  const auto results = run(donate(x), donate(y));
  EXPECT_EQ(results[0].to_vector<float>(), Floats(4, 5));
  EXPECT_EQ(floats_at(exported.handle), Floats(4, 3));
  EXPECT_EQ(export_pointer(results[1]).handle, given_back);

  const Tensor theirs = Tensor::parse("4xf32=7");
  const Buffer imported = import_pointer(cpu(), theirs.type(), theirs.bytes().data());
  EXPECT_EQ(run(donate(imported), results[1])[0].to_vector<float>(), Floats(4, 13));
  EXPECT_EQ(theirs.to_vector<float>(), Floats(4, 7));
}

TEST(Pointer, AnImportIsReleasedOnceAfterItsLastUser) {
  const Tensor theirs = Tensor::parse("4xf32=1,2,3,4");
  int releases = 0;
  Buffer buffer = import_pointer(cpu(), theirs.type(), theirs.bytes().data(), [&] { ++releases; });
  const Buffer sum = cpu().compile(add_program())(buffer)[0];
  std::optional view = buffer.view();
  EXPECT_EQ(view->bytes().data(), theirs.bytes().data());
  buffer.free();
  EXPECT_EQ(releases, 0);
  view.reset();
  EXPECT_EQ(releases, 1);
  EXPECT_EQ(sum.to_vector<float>(), (Floats{2, 3, 4, 5}));
}

TEST(Pointer, AnExportCanBeImportedUnderAnotherTypeOnAnotherDevice) {
  auto [address, owner] = export_pointer(upload(cpu(), "2x2xi32=1,2,3,4"));
  const Buffer flat = import_pointer(cpu().siblings()[1], Type::parse("3xui32"), address, std::move(owner));
  EXPECT_EQ(to_string(flat.view()), "[1, 2, 3]");
}

TEST(Pointer, ABadImportIsRefusedAndReleased) {
  const Tensor theirs = Tensor::zeros(Type::parse("64xf32"));
  const std::byte* start = theirs.bytes().data();
  int releases = 0;
  const auto is_refused = [&](const Type& type, const void* address, std::string_view words) {
    return fails_with(ErrorCode::invalid_argument, {words},
                      [&] { import_pointer(cpu(), type, address, [&] { ++releases; }); });
  };
  EXPECT_TRUE(is_refused(Type::parse("4xf32"), start + 16, "aligned to 64 bytes"));
  EXPECT_TRUE(is_refused(Type::parse("4xf32"), nullptr, "null"));
  EXPECT_TRUE(is_refused(Type::parse("?xf32"), start, "known dimensions"));
  EXPECT_TRUE(is_refused(Type::token(), start, "token"));
  EXPECT_EQ(releases, 4);
}

TEST(Pointer, EmptyArraysOddBooleansAndThrowingReleasesDoNoHarm) {
  EXPECT_EQ(import_pointer(cpu(), Type::parse("0x3xf32"), nullptr).read().type(), Type::parse("0x3xf32"));
  const Tensor bytes = Tensor::parse("3xui8=0,1,200");
  const Buffer flags = import_pointer(cpu(), Type::parse("3xi1"), bytes.bytes().data(), [] { throw 1; });
  EXPECT_EQ(to_string(flags.read().reinterpret(bytes.type())), "[0, 1, 1]");
  EXPECT_EQ(to_string(bytes), "[0, 1, 200]");
}

}  // namespace
}  // namespace hilo::test
