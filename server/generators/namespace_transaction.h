#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/generators/metered_transaction.h"

namespace tensorand::server {

inline constexpr int kMaxGenerators = 4096;  // of one namespace

// After a restore or a repair, clients may hold indices that the store has forgotten.
inline constexpr int64_t kSkippedIndices = 1'000'000;

// A replica's notice to the others that it is working out a long draw from a state.
struct Claim {
  int64_t until = 0;
  uint64_t claimant = 0;

  bool operator==(const Claim&) const = default;
};

// A state in its place.
struct Slot {
  std::string device;
  int64_t index = 0;
  bool current = false;
  State state;
  std::string fork_id;
  uint64_t generation = 0;  // as in StateRecord
  Claim claim;

  bool operator==(const Slot&) const = default;
};

// Stays the same for one state until it is seeded or set, and differs between a generator's states.
std::string Stamp(uint64_t incarnation, int64_t index, uint64_t generation);

// One namespace, within one transaction. `device` is always a canonical name. A generator is
// created when it is first named; an absent `index` means its current one.
class NamespaceTransaction {
 public:
  // Nothing if there is no such namespace, or if its lifetime is over.
  static absl::StatusOr<std::optional<NamespaceTransaction>> Find(MeteredTransaction& records,
                                                                  std::string_view name);
  static absl::StatusOr<NamespaceTransaction> FindOrCreate(MeteredTransaction& records,
                                                           std::string_view name,
                                                           std::string_view owner);
  // Makes `record`, whose contents are already stored, the namespace of a free name.
  static absl::StatusOr<NamespaceTransaction> Adopt(MeteredTransaction& records,
                                                    std::string_view name, NamespaceRecord record);

  const NamespaceRecord& record() const { return record_; }

  absl::StatusOr<Slot> Get(std::string_view device, std::optional<int64_t> index);
  absl::StatusOr<std::vector<Slot>> List(std::string_view device, int64_t from, size_t limit);

  // Stores a slot from Get, whose position or claim has changed.
  absl::Status Update(const Slot& slot);

  absl::Status Set(std::string_view device, std::optional<int64_t> index, const State& state);
  absl::Status SeedAll(const State& state);
  absl::StatusOr<int64_t> Register(std::string_view device, const State& state);
  absl::Status Switch(std::string_view device, int64_t index);
  absl::Status Drop(std::string_view device, int64_t index);
  // A child that was dropped is made again only with `restart`.
  absl::StatusOr<int64_t> Fork(std::string_view device, std::optional<int64_t> parent,
                               std::string_view label, bool restart = false);

  // By the store's clock; 0 for never.
  absl::Status ExpireAt(int64_t time);

  // The contents and request ids are left for the sweep. The object must not be used afterwards.
  absl::Status Delete();

 private:
  NamespaceTransaction(MeteredTransaction& records, std::string_view name, NamespaceRecord record);

  absl::Status Put(std::string_view key, const google::protobuf::MessageLite& record);
  absl::Status Revise();
  absl::StatusOr<Slot> Decode(std::string_view device, int64_t index,
                              const GeneratorRecord& generator, const StateRecord& record) const;
  absl::StatusOr<GeneratorRecord> Generator(std::string_view device);
  absl::StatusOr<int64_t> Append(std::string_view device, const State& state,
                                 std::string_view fork_id);

  MeteredTransaction* records_;
  std::string name_;
  NamespaceRecord record_;
};

}  // namespace tensorand::server
