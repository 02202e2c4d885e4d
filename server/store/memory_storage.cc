#include "server/store/memory_storage.h"

#include <utility>

#include "absl/container/btree_map.h"

namespace tensorand::server {
namespace {

class MemoryStorage final : public Storage {
 public:
  absl::StatusOr<BeginReply> Begin(BeginRequest request) override {
    return BeginAlone(*this, std::move(request));
  }

  absl::StatusOr<Values> Get(Keys keys) override {
    Values values(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto found = entries_.find(keys[i]);
      if (found != entries_.end()) values[i] = found->second;
    }
    return values;
  }

  absl::StatusOr<std::vector<Entry>> Scan(std::string begin, std::string end,
                                          size_t limit) override {
    std::vector<Entry> found;
    for (auto entry = entries_.lower_bound(begin);
         entry != entries_.end() && entry->first < end && found.size() < limit; ++entry) {
      found.push_back({entry->first, entry->second});
    }
    return found;
  }

  absl::Status Commit(std::vector<Write> writes) override {
    for (auto& [key, value] : writes) {
      if (value) {
        entries_[std::move(key)] = *value;  // A copy has no spare capacity.
      } else {
        entries_.erase(key);
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::btree_map<std::string, std::string> entries_;
};

}  // namespace

std::unique_ptr<Storage> MakeMemoryStorage() { return std::make_unique<MemoryStorage>(); }

}  // namespace tensorand::server
