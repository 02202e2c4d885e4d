#include "server/store/sqlite_pages.h"

#include <algorithm>
#include <array>
#include <bit>
#include <system_error>
#include <utility>

#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

constexpr size_t kPageSizeAt = 16;  // in the database's header

// The log's header, and that of each of its frames, ends with a salt and a checksum.
constexpr size_t kLogHeaderBytes = 32;
constexpr size_t kFrameHeaderBytes = 24;
constexpr size_t kSaltBytes = 8;
constexpr size_t kChecksumBytes = 8;

using Checksum = std::array<uint32_t, 2>;

std::string_view SaltOf(std::string_view header) {
  return header.substr(header.size() - kChecksumBytes - kSaltBytes, kSaltBytes);
}

Checksum ChecksumOf(std::string_view header) {
  return {NumberAt(header, header.size() - kChecksumBytes), NumberAt(header, header.size() - 4)};
}

// The words are in the order of the machine that wrote them, which is this one's.
Checksum Extended(Checksum sum, std::string_view bytes) {
  for (std::array<uint32_t, 2> words{}; !bytes.empty(); bytes.remove_prefix(sizeof words)) {
    bytes.copy(reinterpret_cast<char*>(words.data()), sizeof words);
    sum[0] += words[0] + sum[1];
    sum[1] += words[1] + sum[0];
  }
  return sum;
}

// Empty unless all of it can be read.
std::string ReadAt(std::ifstream& file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset));
  return file.read(bytes.data(), std::ssize(bytes)) ? bytes : "";
}

uint64_t SizeOf(std::ifstream& file) {
  file.clear();
  return std::max<std::streamoff>(file.seekg(0, std::ios::end).tellg(), 0);
}

absl::Status OpenIfThere(const std::filesystem::path& path, std::ifstream& file) {
  file.open(path, std::ios::binary);
  std::error_code error;
  if (file.is_open() || (!std::filesystem::exists(path, error) && !error)) return absl::OkStatus();
  return FieldError(absl::StatusCode::kUnavailable, "state", "cannot read ",
                    Quoted(path.filename().string()));
}

}  // namespace

uint32_t NumberAt(std::string_view bytes, size_t offset, size_t width) {
  if (offset + width > bytes.size()) return 0;
  uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(offset, width)) number = number << 8U | byte;
  return number;
}

absl::StatusOr<SqlitePages> SqlitePages::Open(const std::filesystem::path& database,
                                              const std::filesystem::path& log) {
  SqlitePages pages;
  TENSORAND_RETURN_IF_ERROR(OpenIfThere(database, pages.database_));
  TENSORAND_RETURN_IF_ERROR(OpenIfThere(log, pages.log_));
  const uint32_t stated = NumberAt(ReadAt(pages.database_, kPageSizeAt, 2), 0, 2);
  if (stated >= 512 && std::has_single_bit(stated)) pages.page_size_ = stated;
  if (stated == 1) pages.page_size_ = 65'536;
  pages.count_ = SizeOf(pages.database_) / pages.page_size_;
  pages.IndexLog();
  return pages;
}

// A frame's checksum goes on from the one that is stored before it, so each is checked by itself,
// and the frames after a damaged one still count. Those with another salt are of an earlier log.
void SqlitePages::IndexLog() {
  std::string before = ReadAt(log_, 0, kLogHeaderBytes);
  const std::string first = ReadAt(log_, kLogHeaderBytes, kFrameHeaderBytes);
  if (before.empty() || first.empty()) return;
  const std::string_view checked(before.data(), kLogHeaderBytes - kChecksumBytes);
  const std::string salt(SaltOf(Extended({}, checked) == ChecksumOf(before) ? before : first));

  std::map<uint32_t, uint64_t> uncommitted;
  const size_t frame_bytes = kFrameHeaderBytes + page_size_;
  for (uint64_t at = kLogHeaderBytes, end = SizeOf(log_); at < end; at += frame_bytes) {
    const std::string frame = ReadAt(log_, at, frame_bytes);
    if (frame.empty()) continue;
    const std::string_view header(frame.data(), kFrameHeaderBytes);
    const Checksum sum = Extended(Extended(ChecksumOf(before), header.substr(0, 8)),
                                  std::string_view(frame).substr(kFrameHeaderBytes));
    before = header;
    if (SaltOf(header) != salt || ChecksumOf(header) != sum) continue;
    uncommitted[NumberAt(header, 0)] = at + kFrameHeaderBytes;
    const uint32_t pages_after_commit = NumberAt(header, 4);
    if (pages_after_commit == 0) continue;
    count_ = std::max(count_, pages_after_commit);
    for (const auto& [page, place] : std::exchange(uncommitted, {})) places_in_log_[page] = place;
  }
}

std::string SqlitePages::Read(uint32_t page) {
  if (page < 1 || page > count_) return "";
  if (const uint64_t place = RecencyOf(page); place != 0) return ReadAt(log_, place, page_size_);
  return ReadAt(database_, uint64_t{page - 1} * page_size_, page_size_);
}

uint64_t SqlitePages::RecencyOf(uint32_t page) const {
  const auto found = places_in_log_.find(page);
  return found == places_in_log_.end() ? 0 : found->second;
}

}  // namespace tensorand::server
