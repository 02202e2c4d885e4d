// The kernels' types and the wire's messages say the same things.
#include "proto/translate.h"

#include <functional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "google/protobuf/descriptor.pb.h"
#include "google/protobuf/util/message_differencer.h"
#include "kernels/saved/checksum.h"
#include "kernels/testing/matchers.h"
#include "proto/translate_distribution.h"

namespace tensorand::test {
namespace {

using google::protobuf::DescriptorProto;
using google::protobuf::FieldDescriptorProto;

TEST(Wire, HasAMessageForEachDistributionAndAFieldForEachParameter) {
  EXPECT_THAT(CheckDistributionsMatch(*v1::TensorSpec::descriptor()), IsOk());
}

absl::Status MatchAfter(std::string_view message,
                        const std::function<void(DescriptorProto&)>& edit) {
  google::protobuf::FileDescriptorProto file;
  v1::TensorSpec::descriptor()->file()->CopyTo(&file);
  for (DescriptorProto& type : *file.mutable_message_type()) {
    if (type.name() == message) edit(type);
  }
  google::protobuf::DescriptorPool pool;
  return CheckDistributionsMatch(*pool.BuildFile(file)->FindMessageTypeByName("TensorSpec"));
}

TEST(Wire, AMessageThatDiffersFromItsDistributionIsNoticed) {
  EXPECT_THAT(MatchAfter("Normal", [](auto& type) { type.mutable_field(1)->set_name("sigma"); }),
              Refuses("normal"));
  EXPECT_THAT(MatchAfter("Bernoulli",
                         [](auto& type) {
                           type.mutable_field(0)->set_type(FieldDescriptorProto::TYPE_FLOAT);
                         }),
              Refuses("bernoulli"));
  const auto add = [](DescriptorProto& type, FieldDescriptorProto field) {
    field.set_name("extra");
    field.clear_json_name();
    field.set_number(1000);
    *type.add_field() = field;
  };
  FieldDescriptorProto real;
  real.set_type(FieldDescriptorProto::TYPE_DOUBLE);
  EXPECT_THAT(MatchAfter("Permutation", [&](auto& type) { add(type, real); }),
              Refuses("permutation"));
  EXPECT_THAT(MatchAfter("TensorSpec", [&](auto& type) { add(type, *type.field().rbegin()); }),
              Refuses("distribution"));
}

TEST(Wire, HasEachDTypeUnderItsNumber) {
  ASSERT_EQ(v1::DType_descriptor()->value_count(), kDTypeCount + 1);
  for (const DTypeTraits& traits : kDTypeTraits) {
    EXPECT_EQ(v1::DType_Name(static_cast<int>(traits.dtype)),
              "DTYPE_" + absl::AsciiStrToUpper(Name(traits.dtype)));
  }
}

// Every member differs from its default, and from the others.
Recipe Unusual(Distribution distribution) {
  int number = 0;
  const auto change = [&]<typename T>(const auto& /*parameter*/, T& value) {
    value = static_cast<T>(std::is_same_v<T, bool> ? 0 : -7 * ++number);
    return absl::OkStatus();
  };
  EXPECT_THAT(ForEachParameter(distribution, change), IsOk());
  return {{{"torch-cuda", "2.11", Geometry{3, 256}}, ~uint64_t{0}, {300, "engine"}},
          {distribution, {2, 0, 1 << 30}, DType::kInt16, Diagonal{1, 2, 0.5}, true},
          Arithmetic::kHardware,
          true};
}

TEST(Wire, CarriesEveryParameterBothWays) {
  for (const Distribution& distribution : EveryDistribution()) {
    const TensorSpec sent = Unusual(distribution).tensor;
    v1::TensorSpec message;
    ToProto(sent, message);
    EXPECT_EQ(CanonicalBytes(FromProto(message).value()), CanonicalBytes(sent))
        << Name(distribution);
  }
}

TEST(Checksum, CoversEveryFieldOfTheMessage) {
  for (const Distribution& distribution : EveryDistribution()) {
    for (const Recipe& recipe : {Unusual(distribution), Recipe{.tensor = {distribution}}}) {
      v1::Recipe written;
      ToProto(recipe, written);
      written.clear_checksum();
      v1::Recipe covered;
      ASSERT_TRUE(covered.ParseFromString(CanonicalBytes(recipe)));
      EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(covered, written))
          << Name(distribution);
    }
  }
}

TEST(Checksum, IsOfFieldsInOrderOfNumber) {
  EXPECT_EQ(absl::BytesToHexString(CanonicalBytes(Recipe{{.seed = 0}, {RandInt{0, 5}, {300}}})),
            "0801"              // format_version
            "12066e6174697665"  // stream
            "1800"              // seed
            "320c"
            "0a02ac02"
            "1006"
            "4a0408001004"  // tensor: shape, dtype and randint
            "3801");        // arithmetic
}

}  // namespace
}  // namespace tensorand::test
