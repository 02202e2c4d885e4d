#include "server/store/postgresql_connection.h"

#include <arpa/inet.h>
#include <poll.h>

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

constexpr int kBinary = 1;

absl::Status Failure(std::string message, absl::StatusCode code = absl::StatusCode::kUnavailable) {
  absl::StrReplaceAll({{"\n", " "}, {"\t", " "}}, &message);
  absl::RemoveExtraAsciiWhitespace(&message);
  return FieldError(code, "state", "PostgreSQL: ", message);
}

std::string_view Field(const PGresult* result, int field) {
  return absl::NullSafeStringView(PQresultErrorField(result, field));
}

absl::Status FailureOf(const PGresult* result) {
  const std::string_view state = Field(result, PG_DIAG_SQLSTATE);
  if (state.empty()) return Failure(PQresultErrorMessage(result));
  const std::string message(Field(result, PG_DIAG_MESSAGE_PRIMARY));
  if (state == "53100") return Failure(message, absl::StatusCode::kResourceExhausted);  // disk_full
  if (state == "XX001" || state == "XX002") return Failure(message, absl::StatusCode::kDataLoss);
  return Failure(message);
}

// A commit whose wait for a standby is cancelled reports success, with only this warning.
void KeepWarning(void* warning, const PGresult* notice) {
  if (Field(notice, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN") {
    static_cast<absl::Status*>(warning)->Update(FailureOf(notice));
  }
}

PostgresqlConnection::Rows RowsOf(const PGresult* result) {
  PostgresqlConnection::Rows rows(PQntuples(result));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) {
      rows[row].emplace_back(PQgetvalue(result, row, column), PQgetlength(result, row, column));
    }
  }
  return rows;
}

void AppendNumber(size_t number, std::string& out) {
  const uint32_t big_endian = htonl(static_cast<uint32_t>(number));
  out.append(reinterpret_cast<const char*>(&big_endian), sizeof(big_endian));
}

}  // namespace

absl::StatusOr<std::unique_ptr<PostgresqlConnection>> PostgresqlConnection::Open(
    PostgresqlSettings settings) {
  settings.try_emplace("connect_timeout", "5");
  settings.try_emplace("fallback_application_name", "tensorand");
  settings["target_session_attrs"] = "read-write";  // A standby would be stale.
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : settings) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  std::unique_ptr<PostgresqlConnection> opened(new PostgresqlConnection(
      PQconnectdbParams(keywords.data(), values.data(), /*expand_dbname=*/0)));
  PGconn* connection = opened->connection_.get();
  if (opened->closed() || PQsetnonblocking(connection, 1) != 0 ||
      PQenterPipelineMode(connection) == 0) {
    return opened->Broken();
  }
  PQsetNoticeReceiver(connection, KeepWarning, &opened->warning_);
  return opened;
}

absl::StatusOr<std::vector<PostgresqlConnection::Rows>> PostgresqlConnection::Run(
    const std::vector<Query>& queries) {
  const Deadline deadline = Deadline::clock::now() + kTimeout;
  std::vector<bool> is_answer;  // for each result to come; the others are of preparations
  for (const Query& query : queries) {
    const size_t known = prepared_.size();
    if (!Send(query)) return Broken();
    if (prepared_.size() > known) is_answer.push_back(false);
    is_answer.push_back(true);
  }
  if (PQpipelineSync(connection_.get()) == 0) return Broken();

  std::vector<Rows> answers;
  for (size_t results = 0;;) {
    TENSORAND_RETURN_IF_ERROR(Await(deadline));
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQgetResult(connection_.get()),
                                                               PQclear);
    if (result == nullptr) continue;  // One follows each query's result.
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) break;
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
      dismissed_ = Field(result.get(), PG_DIAG_SEVERITY_NONLOCALIZED) == "FATAL";
      return FailureOf(result.get());
    }
    if (is_answer[results++]) answers.push_back(RowsOf(result.get()));
  }
  TENSORAND_RETURN_IF_ERROR(warning_);
  return answers;
}

bool PostgresqlConnection::Send(const Query& query) {
  const auto known = std::ranges::find(prepared_, query.sql);
  const std::string name = absl::StrCat("tensorand", known - prepared_.begin());
  if (known == prepared_.end()) {
    prepared_.push_back(query.sql);
    if (PQsendPrepare(connection_.get(), name.c_str(), query.sql, 0, nullptr) == 0) return false;
  }
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const std::string& parameter : query.parameters) {
    values.push_back(parameter.data());
    lengths.push_back(static_cast<int>(parameter.size()));
  }
  const std::vector<int> formats(values.size(), kBinary);
  return PQsendQueryPrepared(connection_.get(), name.c_str(), static_cast<int>(values.size()),
                             values.data(), lengths.data(), formats.data(), kBinary) != 0;
}

// Returns once PQgetResult would not block.
absl::Status PostgresqlConnection::Await(Deadline deadline) {
  PGconn* connection = connection_.get();
  while (true) {
    const int unsent = PQflush(connection);
    if (unsent < 0 || closed()) return Broken();
    if (PQisBusy(connection) == 0) return absl::OkStatus();
    const auto left = ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now());
    if (left.count() <= 0) return Failure(absl::StrCat("no answer in ", kTimeout.count(), "s"));
    pollfd socket{.fd = PQsocket(connection), .events = POLLIN};
    if (unsent > 0) socket.events |= POLLOUT;
    poll(&socket, 1, static_cast<int>(left.count()));
    if (PQconsumeInput(connection) == 0) return Broken();
  }
}

absl::Status PostgresqlConnection::Broken() const {
  return Failure(PQerrorMessage(connection_.get()));
}

std::string PostgresqlConnection::Array(std::span<const std::string_view> elements) {
  constexpr size_t kByteaType = 17;
  std::string array;
  // Dimensions, whether there are nulls, the elements' type, their count, and the first index.
  for (const size_t number : {size_t{1}, size_t{0}, kByteaType, elements.size(), size_t{1}}) {
    AppendNumber(number, array);
  }
  for (const std::string_view element : elements) {
    AppendNumber(element.size(), array);
    array += element;
  }
  return array;
}

}  // namespace tensorand::server
