// The pages of an SQLite database that may be damaged, read without SQLite, which would stop at the
// first fault. The format is that of https://www.sqlite.org/fileformat2.html.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tensorand::server {

// The big-endian number of `width` bytes at `offset`, or 0 if that is not within `bytes`.
uint32_t NumberAt(std::string_view bytes, size_t offset, size_t width = 4);

class SqlitePages {
 public:
  // Either file may be missing.
  static absl::StatusOr<SqlitePages> Open(const std::filesystem::path& database,
                                          const std::filesystem::path& log);

  size_t page_size() const { return page_size_; }
  // Pages are numbered from 1 to this.
  uint32_t count() const { return count_; }

  // The page's latest copy that is not known to be damaged. Empty if it has none.
  std::string Read(uint32_t page);

  // Of two pages, the one that was written later has the greater, as far as is known.
  uint64_t RecencyOf(uint32_t page) const;

 private:
  SqlitePages() = default;

  void IndexLog();

  std::ifstream database_;
  std::ifstream log_;
  size_t page_size_ = 4096;  // SQLite's default, for when the header is damaged
  uint32_t count_ = 0;
  std::map<uint32_t, uint64_t> places_in_log_;
};

}  // namespace tensorand::server
