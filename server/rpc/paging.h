// Page sizes and tokens of the List calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "kernels/base/errors.h"
#include "server/generators/backup.h"

namespace tensorand::server {

struct Page {
  size_t size;
  std::string cursor;  // what PageToken was given; empty for the first page
};

inline absl::Status BadPageToken() {
  return InvalidField("page_token", "is not from an earlier page of this list");
}

inline std::string PageToken(std::string_view cursor) { return absl::WebSafeBase64Escape(cursor); }

template <typename Request>
absl::StatusOr<Page> ReadPage(const Request& request) {
  const int32_t asked = request.page_size();
  if (asked < 0) return InvalidField("page_size", "must not be negative");
  Page page{static_cast<size_t>(asked == 0 || asked > kLargestPage ? kLargestPage : asked)};
  if (!absl::WebSafeBase64Unescape(request.page_token(), &page.cursor)) return BadPageToken();
  return page;
}

// Pages a list that never changes: calls add(item) for each item of the requested page.
template <typename Request, typename Items, typename Response, typename Add>
absl::Status ListPage(const Request& request, const Items& items, Response& response,
                      const Add& add) {
  TENSORAND_ASSIGN_OR_RETURN(const Page page, ReadPage(request));
  size_t next = 0;
  if (!page.cursor.empty() && !absl::SimpleAtoi(page.cursor, &next)) return BadPageToken();
  for (size_t added = 0; added < page.size && next < items.size(); ++added) add(items[next++]);
  if (next < items.size()) response.set_next_page_token(PageToken(absl::StrCat(next)));
  return absl::OkStatus();
}

}  // namespace tensorand::server
