// What a stream may do that none of the built-in ones needs yet.
#include <algorithm>
#include <memory>

#include "kernels/dispatch/fork.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

// Its engine is the path of labels from the seed, and so is as wide as it needs to be.
class PathStream final : public Stream {
 public:
  using Stream::Stream;

  absl::Status ValidatePosition(const Position& /*position*/) const override {
    return absl::OkStatus();
  }
  absl::Status Validate(const Recipe& /*recipe*/) const override { return absl::OkStatus(); }
  absl::StatusOr<Position> Advance(const State& state, const Recipe& /*recipe*/,
                                   const StopToken& /*stop*/) const override {
    return Position{state.position.offset + 1, state.position.engine};
  }
  absl::StatusOr<Position> SkipAhead(const Position& position) const override { return position; }
  absl::StatusOr<State> Fork(const State& parent, std::string_view label) const override {
    return State{parent.stream, parent.seed, {0, absl::StrCat(parent.position.engine, "/", label)}};
  }
};

class ConstantKernel final : public Kernel {
 public:
  explicit ConstantKernel(uint8_t value) : value_(value) {}

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& /*context*/) override {
    std::fill_n(out, runs.count * runs.length, std::byte{value_});
    return absl::OkStatus();
  }

 private:
  uint8_t value_;
};

class ReleasesTest : public testing::Test {
 protected:
  ReleasesTest() {
    Add({.name = "path", .release = "1"}, "path", std::array{DType::kUInt8}, 1);
    Add({.name = "path", .release = "2", .pinned = false}, "path@2",
        std::array{DType::kUInt8, DType::kInt8}, 2);
  }

  void Add(StreamTraits traits, std::string_view key, std::span<const DType> dtypes,
           uint8_t value) {
    registry_.AddStream(std::make_unique<PathStream>(traits));
    registry_.AddKernels(key, RandInt::kName, dtypes, kCpuBackend,
                         [=](const Recipe&) { return std::make_unique<ConstantKernel>(value); });
  }

  absl::StatusOr<int> FirstValue(std::string_view stream, DType dtype = DType::kUInt8) {
    TENSORAND_ASSIGN_OR_RETURN(const StreamId id, registry_.ParseStream(stream));
    TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe,
                               registry_.Plan({id}, {RandInt{0, 9}, {1}, dtype}));
    Device& cpu = TestDevices().cpu();
    std::byte value{};
    TENSORAND_RETURN_IF_ERROR(
        Expansion::Create(registry_, recipe, *Region::Resolve({1}, All{}), {cpu, cpu})
            ->Read(0, {&value, 1}));
    return static_cast<int>(value);
  }

  Registry registry_;
};

TEST_F(ReleasesTest, StandSideBySideAndTheBareNameKeepsItsPin) {
  EXPECT_EQ(ToString(registry_.ParseStream("path").value()), "path@1");
  EXPECT_EQ(FirstValue("path").value(), 1);
  EXPECT_EQ(FirstValue("path@1").value(), 1);
  EXPECT_EQ(FirstValue("path@2").value(), 2);
  EXPECT_THAT(FirstValue("path@3").status().message(), testing::HasSubstr("path@1, path@2"));
}

TEST_F(ReleasesTest, EachHasItsOwnDTypes) {
  EXPECT_THAT(FirstValue("path", DType::kInt8), Refuses("dtype"));
  EXPECT_EQ(FirstValue("path@2", DType::kInt8).value(), 2);
}

TEST_F(ReleasesTest, ALaterOneCannotTakeThePin) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_THAT([&] { Add({.name = "path", .release = "3"}, "path", {}, 3); },
              testing::ThrowsMessage<std::logic_error>(testing::HasSubstr("one pinned release")));
}

TEST_F(ReleasesTest, AStreamsOwnForkMayGiveAStateWiderThanASeed) {
  const State root{registry_.ParseStream("path").value(), 7, {5}};
  const State child = Fork(registry_, root, "a-long-label").value();
  EXPECT_EQ(Fork(registry_, child, "b").value(), (State{root.stream, 7, {0, "/a-long-label/b"}}));
}

}  // namespace
}  // namespace tensorand::test
