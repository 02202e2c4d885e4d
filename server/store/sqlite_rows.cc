// The table has no row ids, so SQLite keeps it as an index: a b-tree with rows on all of its pages.
#include "server/store/sqlite_rows.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

constexpr uint32_t kRootPage = 2;
constexpr size_t kFreeListAt = 32;  // in the database's header
constexpr size_t kLinkBytes = 4;    // of a page's number

// In the header of a page of the tree.
constexpr uint32_t kInterior = 2, kLeaf = 10;
constexpr size_t kCellCountAt = 3, kLastChildAt = 8;

bool IsInterior(std::string_view page) { return NumberAt(page, 0, 1) == kInterior; }

// Each runs to the end of the page. On an interior page, each starts with a link to a child.
std::vector<std::string_view> CellsOf(std::string_view page) {
  std::vector<std::string_view> cells;
  if (!IsInterior(page) && NumberAt(page, 0, 1) != kLeaf) return cells;
  const size_t list = kLastChildAt + (IsInterior(page) ? kLinkBytes : 0);
  for (size_t i = 0; i < NumberAt(page, kCellCountAt, 2); ++i) {
    const size_t start = NumberAt(page, list + 2 * i, 2);
    if (start != 0 && start + kLinkBytes <= page.size()) cells.push_back(page.substr(start));
  }
  return cells;
}

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t number = 0;
  for (bool more = true; more && !bytes.empty(); bytes.remove_prefix(1)) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    number = number << 7U | (byte & 0x7FU);
    more = byte >= 0x80;
  }
  return number;
}

// A long row goes on in a chain of pages. Empty if that is broken.
std::string RowOf(SqlitePages& pages, std::string_view cell) {
  const uint64_t size = TakeVarint(cell);
  const size_t room = pages.page_size() - kLinkBytes;
  const size_t most_local = (pages.page_size() - 12) * 64 / 255 - 23;
  const size_t least_local = (pages.page_size() - 12) * 32 / 255 - 23;
  if (size <= most_local) return std::string(cell.substr(0, size));
  const size_t remainder = least_local + (size - least_local) % room;
  const size_t local = remainder <= most_local ? remainder : least_local;

  std::string row(cell.substr(0, local));
  std::set<uint32_t> seen;
  for (uint32_t next = NumberAt(cell, local); row.size() < size;) {
    const std::string page = pages.Read(next);
    if (page.empty() || !seen.insert(next).second) return "";
    row.append(page, kLinkBytes, size - row.size());
    next = NumberAt(page, 0);
  }
  return row;
}

// These two give a flag for each page's number.
std::vector<bool> PagesInTree(SqlitePages& pages) {
  std::vector<bool> reached(size_t{pages.count()} + 1);
  for (std::vector<uint32_t> waiting{kRootPage}; !waiting.empty();) {
    const uint32_t number = waiting.back();
    waiting.pop_back();
    if (number >= reached.size() || reached[number]) continue;
    reached[number] = true;
    const std::string page = pages.Read(number);
    if (!IsInterior(page)) continue;
    waiting.push_back(NumberAt(page, kLastChildAt));
    for (const std::string_view cell : CellsOf(page)) waiting.push_back(NumberAt(cell, 0));
  }
  return reached;
}

std::vector<bool> FreePages(SqlitePages& pages) {
  std::vector<bool> is_free(size_t{pages.count()} + 1);
  uint32_t trunk = NumberAt(pages.Read(1), kFreeListAt);
  while (trunk != 0 && trunk < is_free.size() && !is_free[trunk]) {
    is_free[trunk] = true;
    const std::string page = pages.Read(trunk);
    const size_t listed = std::min<size_t>(NumberAt(page, kLinkBytes), page.size() / kLinkBytes);
    for (size_t i = 0; i < listed; ++i) {
      const uint32_t leaf = NumberAt(page, (2 + i) * kLinkBytes);
      if (leaf < is_free.size()) is_free[leaf] = true;
    }
    trunk = NumberAt(page, 0);
  }
  return is_free;
}

// A free page still has rows that were deleted, so it counts only if the tree claims it too.
std::vector<uint32_t> PagesInUseByCredit(SqlitePages& pages) {
  const std::vector<bool> in_tree = PagesInTree(pages);
  const std::vector<bool> is_free = FreePages(pages);
  std::vector<uint32_t> numbers;
  for (size_t number = kRootPage; number <= pages.count(); ++number) {
    if (in_tree[number] || !is_free[number]) numbers.push_back(number);
  }
  std::ranges::stable_sort(numbers, {}, [&](uint32_t number) {
    return std::tuple(!is_free[number], in_tree[number], pages.RecencyOf(number));
  });
  return numbers;
}

}  // namespace

absl::Status ForEachSurvivingRow(
    SqlitePages& pages,
    absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)> visit) {
  for (const uint32_t number : PagesInUseByCredit(pages)) {
    const std::string page = pages.Read(number);
    for (const std::string_view cell : CellsOf(page)) {
      const std::string row = RowOf(pages, cell.substr(IsInterior(page) ? kLinkBytes : 0));
      // A row is its header's size and its columns' types, and then the columns.
      std::string_view header = row;
      const uint64_t key_start = TakeVarint(header);
      const uint64_t key_size = (TakeVarint(header) - 12) / 2;  // A blob's type is 12 + 2 × that.
      if (key_start > row.size() || key_size > row.size() - key_start) continue;
      const std::string_view columns = std::string_view(row).substr(key_start);
      TENSORAND_RETURN_IF_ERROR(visit(columns.substr(0, key_size), columns.substr(key_size)));
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorand::server
