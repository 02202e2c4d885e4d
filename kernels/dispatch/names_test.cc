// Names as people type them.
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

TEST(DType, IsUnderstoodInEveryCommonSpelling) {
  for (const char* text :
       {"float16", "FP16", "half", "torch.float16", " np.half ", "paddle.float16"}) {
    EXPECT_EQ(ParseDType(text).value(), DType::kFloat16) << text;
  }
  for (int number = 1; number <= kDTypeCount; ++number) {
    EXPECT_EQ(ParseDType(Name(static_cast<DType>(number))).value(), static_cast<DType>(number));
  }
  for (const char* text : {"", "torch.", "float8"}) EXPECT_THAT(ParseDType(text), Refuses("dtype"));
}

TEST(DType, NumpysCodesCountBytesAndNamesInDoubtAreRefused) {
  for (const DTypeTraits& traits : kDTypeTraits) {
    if (traits.numpy_code.empty()) continue;
    EXPECT_EQ(ParseDType(traits.numpy_code).value(), traits.dtype);
  }
  EXPECT_EQ(ParseDType("f4").value(), DType::kFloat32);
  EXPECT_THAT(ParseDType(">f4"), Refuses("dtype"));
  for (const char* text : {"i8", "U8", "Float", "np.float", "int"})
    EXPECT_THAT(ParseDType(text), Refuses("dtype")) << text;
  EXPECT_EQ(ParseDType("torch.float").value(), DType::kFloat32);
}

TEST(DeviceName, IsUnderstoodInEveryCommonSpelling) {
  for (const char* text : {"gpu", "gpu:0", "cuda", "CUDA:0", " cuda:0 "}) {
    EXPECT_EQ(DeviceName::Parse(text).value().ToString(), "gpu:0") << text;
  }
  for (const char* text : {"", "CPU", "cpu:0"}) {
    EXPECT_EQ(DeviceName::Parse(text).value().ToString(), "cpu") << text;
  }
  for (const char* text : {"gpu:", "gpu:-1", "gpu:x", "cpu:1", ":0", "g pu"}) {
    EXPECT_THAT(DeviceName::Parse(text, "run_on"), Refuses("run_on")) << text;
  }
}

TEST(Devices, OneThatIsMissingIsRefusedWithThoseThatAreThere) {
  const absl::Status status = TestDevices().Find({"gpu", 1000}).status();
  EXPECT_THAT(status, FailsWith(absl::StatusCode::kNotFound, "device:"));
  EXPECT_THAT(status.message(), testing::HasSubstr("cpu"));
}

TEST(Stream, NativeIsTheDefaultAndTakesNoQualifiers) {
  const Registry& registry = BuiltinRegistry();
  EXPECT_EQ(registry.ParseStream("").value(), StreamId{});
  EXPECT_EQ(registry.ParseStream(" Native ").value(), StreamId{});
  for (const char* text : {"nativ", "native@2", "native:132x2048"}) {
    EXPECT_THAT(registry.ParseStream(text), Refuses("stream")) << text;
  }
  EXPECT_THAT(registry.Plan({}, {Uniform{}, {1}}, {.op_seed = 1}), Refuses("op_seed"));
}

}  // namespace
}  // namespace tensorand::test
