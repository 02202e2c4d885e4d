// A whole namespace as a stream of entries, out and in.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/generators/generators.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

inline constexpr int kLargestPage = 1000;

// `send` is called outside any transaction.
absl::Status ExportNamespace(
    Generators& generators, const Caller& caller,
    absl::FunctionRef<absl::Status(const v1::ExportNamespaceResponse&)> send);

// Builds a namespace aside, and puts it in the place of the caller's only when it is whole.
class NamespaceImport {
 public:
  NamespaceImport(Generators& generators, const Caller& caller, bool skip_ahead);
  NamespaceImport(const NamespaceImport&) = delete;
  NamespaceImport& operator=(const NamespaceImport&) = delete;
  ~NamespaceImport();

  absl::Status Add(const v1::ImportNamespaceRequest& page);

  // Returns how many states there are.
  absl::StatusOr<int64_t> Finish();

  // Those that were too near their end to skip ahead, and so refuse draws.
  int64_t used_up_states() const { return used_up_states_; }

 private:
  struct Pending {
    GeneratorRecord record;
    bool has_current = false;
  };

  absl::Status Stage(absl::FunctionRef<absl::Status(MeteredTransaction&)> body);
  absl::Status Add(MeteredTransaction& records, const v1::NamespaceEntry& entry);
  absl::Status Add(const v1::NamespaceEntry::Header& header);
  absl::Status Add(const v1::NamespaceEntry::Generator& generator);
  absl::Status Add(MeteredTransaction& records, const v1::NamespaceEntry::Slot& slot);
  absl::Status Add(MeteredTransaction& records, const v1::NamespaceEntry::DroppedFork& dropped);
  absl::Status AddFork(MeteredTransaction& records, std::string_view device,
                       std::string_view fork_id, const ForkRecord& fork);
  absl::StatusOr<StateRecord> Restore(const v1::State& exported);
  absl::Status Install(MeteredTransaction& records);

  Generators& generators_;
  const Caller& caller_;
  bool skip_ahead_;
  NamespaceRecord record_;
  int64_t abandon_time_ = 0;  // when the sweep takes the contents, unless they are installed
  std::map<std::string, Pending> pending_;
  std::string digest_;  // of the entries so far
  int64_t entries_ = 0;
  int64_t states_ = 0;
  int64_t used_up_states_ = 0;
  bool ended_ = false;
};

}  // namespace tensorand::server
