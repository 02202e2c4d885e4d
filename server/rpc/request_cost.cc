#include "server/rpc/request_cost.h"

#include <grpcpp/support/proto_buffer_reader.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "google/protobuf/io/coded_stream.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

struct ListLimit {
  std::string_view field;
  std::string_view noun;
  int64_t most;
};
constexpr std::array<ListLimit, 3> kListLimits = {
    {{"like", " examples", 64}, {"draws", "", 10'000}, {"entries", " in one message", 1000}}};

// What the parser allocates, generously.
constexpr int64_t kMessageBytes = 64;
constexpr int64_t kMemberBytes = 16;
constexpr int64_t kNumberBytes = 8;
constexpr int64_t kLooseBytes = 80;  // a text, or a field that we do not know

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

class Scanner {
 public:
  explicit Scanner(google::protobuf::io::ZeroCopyInputStream* bytes) : input_(bytes) {}

  int64_t parsed_bytes() const { return parsed_bytes_; }
  bool has_examples() const { return has_examples_; }

  // No message of ours contains itself, so the depth is small.
  absl::Status Scan(const Descriptor& type, int length) {  // NOLINT(misc-no-recursion)
    parsed_bytes_ += kMessageBytes + kMemberBytes * type.field_count();
    std::array<int64_t, kListLimits.size()> counts{};
    const auto outer = input_.PushLimit(length);
    while (input_.BytesUntilLimit() > 0) {
      const uint32_t tag = input_.ReadTag();
      const FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(tag >> 3));
      int size = 0;
      if (!ReadHead(tag, size)) return Malformed(type);
      if (field != nullptr && (tag & 7) == kDelimited && field->message_type() != nullptr) {
        if (field->is_repeated() && !Count(*field, counts)) {
          input_.Skip(size);
          continue;
        }
        TENSORAND_RETURN_IF_ERROR(Scan(*field->message_type(), size));
      } else if (field != nullptr && field->is_packable()) {
        parsed_bytes_ += kNumberBytes * ((tag & 7) == kDelimited ? SkipNumbers(size) : 1);
        if ((tag & 7) != kDelimited) input_.Skip(size);
      } else {
        parsed_bytes_ += kLooseBytes + size;
        input_.Skip(size);
      }
    }
    input_.PopLimit(outer);
    for (size_t i = 0; i < counts.size(); ++i) {
      const auto& [field, noun, most] = kListLimits[i];
      if (counts[i] > most)
        return InvalidField(field, counts[i], noun, " are above the limit of ", most);
    }
    return absl::OkStatus();
  }

 private:
  // Reads what follows a tag, but for `size` more bytes.
  bool ReadHead(uint32_t tag, int& size) {
    uint64_t number = 0;
    const uint32_t wire_type = tag & 7;
    if (tag == 0) return false;
    if (wire_type == kVarint) return input_.ReadVarint64(&number);
    if (wire_type == kFixed32 || wire_type == kFixed64) {
      size = wire_type == kFixed32 ? 4 : 8;
    } else if (wire_type != kDelimited || !input_.ReadVarintSizeAsInt(&size)) {
      return false;
    }
    return size <= input_.BytesUntilLimit();
  }

  // Returns whether the list is still within its limit, if it has one.
  bool Count(const FieldDescriptor& list, std::span<int64_t> counts) {
    const auto* limit = std::ranges::find(kListLimits, list.name(), &ListLimit::field);
    if (limit == kListLimits.end()) return true;
    has_examples_ |= limit->field == "like";
    return ++counts[limit - kListLimits.begin()] <= limit->most;
  }

  // Returns how many there were. Each ends with a byte whose top bit is clear.
  int64_t SkipNumbers(int size) {
    int64_t numbers = 0;
    const void* data = nullptr;
    for (int ready = 0; size > 0 && input_.GetDirectBufferPointer(&data, &ready);) {
      const std::span bytes(static_cast<const int8_t*>(data), std::min(ready, size));
      numbers += std::ranges::count_if(bytes, [](int8_t byte) { return byte >= 0; });
      input_.Skip(static_cast<int>(bytes.size()));
      size -= static_cast<int>(bytes.size());
    }
    return numbers;
  }

  google::protobuf::io::CodedInputStream input_;
  int64_t parsed_bytes_ = 0;
  bool has_examples_ = false;
};

}  // namespace

absl::Status Malformed(const Descriptor& type) {
  return InvalidField("request", "is not a well-formed ", type.name(),
                      ", or a namespace, label, id or name in it is not UTF-8");
}

// The parser's lists grow by doubling, and a selection is then copied twice on its way to a kernel.
// Applying examples copies the request, and then their selection.
absl::StatusOr<int64_t> MemoryForRequest(grpc::ByteBuffer& bytes, const Descriptor& type) {
  const auto length = static_cast<int>(bytes.Length());
  grpc::ProtoBufferReader reader(&bytes);
  Scanner scanner(&reader);
  TENSORAND_RETURN_IF_ERROR(scanner.Scan(type, length));
  return length + scanner.parsed_bytes() * (scanner.has_examples() ? 6 : 4);
}

}  // namespace tensorand::server
