// The store's keys. Numbers are big-endian so that they sort, and names never hold a zero byte.
//
//   c [WRITER]                        CountersRecord
//   u OWNER [0 WRITER]                UsageRecord
//   n NAMESPACE                       NamespaceRecord
//   r NAMESPACE 0 ID [255 PIECE]      RequestRecord
//   d INCARNATION f DEVICE 0 FORK_ID  ForkRecord
//   d INCARNATION g DEVICE            GeneratorRecord
//   d INCARNATION s DEVICE 0 INDEX    StateRecord
//   x TIME KEY                        ExpiryRecord; KEY is an `n` or `r` key, r NAMESPACE 0, or
//                                     d INCARNATION
//
// A namespace is a partition of the store. The counts that all namespaces change are sums, with a
// term for each writer, so that no two commits wait for one record. Writer 0's has no suffix.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace tensorand::server::keys {

inline constexpr std::string_view kSeparator{"\0", 1};
inline constexpr size_t kNumberBytes = sizeof(uint64_t);

inline std::string Number(uint64_t number) {
  number = __builtin_bswap64(number);
  return {reinterpret_cast<const char*>(&number), kNumberBytes};
}

inline int64_t ReadNumber(std::string_view bytes) {
  uint64_t number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), kNumberBytes);
  return static_cast<int64_t>(__builtin_bswap64(number));
}

inline std::string Counters(int writer) { return writer == 0 ? "c" : "c" + Number(writer); }

inline std::string Usage(std::string_view owner, int writer) {
  return writer == 0 ? absl::StrCat("u", owner)
                     : absl::StrCat("u", owner, kSeparator, Number(writer));
}

inline std::string Namespace(std::string_view name) { return absl::StrCat("n", name); }

inline std::string Request(std::string_view space, std::string_view id) {
  return absl::StrCat("r", space, kSeparator, id);
}

inline std::string AllRequests(std::string_view space) { return Request(space, ""); }

// An id is UTF-8, and so never holds the byte 255.
inline std::string Piece(std::string_view request_key, int piece) {
  return piece == 0 ? std::string(request_key) : absl::StrCat(request_key, "\xFF", Number(piece));
}

inline std::string Contents(uint64_t incarnation) { return absl::StrCat("d", Number(incarnation)); }

inline std::string AllForks(uint64_t incarnation) {
  return absl::StrCat(Contents(incarnation), "f");
}

inline std::string Fork(uint64_t incarnation, std::string_view device, std::string_view fork_id) {
  return absl::StrCat(AllForks(incarnation), device, kSeparator, fork_id);
}

inline std::string Generator(uint64_t incarnation, std::string_view device) {
  return absl::StrCat(Contents(incarnation), "g", device);
}

inline std::string AllStates(uint64_t incarnation) {
  return absl::StrCat(Contents(incarnation), "s");
}

inline std::string States(uint64_t incarnation, std::string_view device) {
  return absl::StrCat(AllStates(incarnation), device, kSeparator);
}

inline std::string State(uint64_t incarnation, std::string_view device, int64_t index) {
  return absl::StrCat(States(incarnation, device), Number(index));
}

inline std::string Expiry(int64_t time, std::string_view key) {
  return absl::StrCat("x", Number(time), key);
}

// The parts of keys, read back.
inline std::string_view NameOfNamespace(std::string_view n_or_r_key) {
  return n_or_r_key.substr(1, n_or_r_key.find('\0') - 1);
}

inline uint64_t IncarnationOf(std::string_view key) { return ReadNumber(key.substr(1)); }

inline std::string_view DeviceOf(std::string_view key) {
  key.remove_prefix(2 + kNumberBytes);
  return key.substr(0, key.find('\0'));
}

inline std::string_view IdOfFork(std::string_view key) {
  return key.substr(key.find('\0', 2 + kNumberBytes) + 1);
}

inline int64_t IndexOfState(std::string_view key) {
  return ReadNumber(key.substr(key.size() - kNumberBytes));
}

inline int64_t TimeOfExpiry(std::string_view key) { return ReadNumber(key.substr(1)); }
inline std::string_view TargetOfExpiry(std::string_view key) {
  return key.substr(1 + kNumberBytes);
}

}  // namespace tensorand::server::keys
