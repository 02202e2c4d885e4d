#include "server/generators/request_log.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "absl/log/check.h"
#include "server/generators/keys.h"

namespace tensorand::server {
namespace {

constexpr int kPieceBytes = 3000;  // room for one Mersenne Twister

}  // namespace

std::string RequestLog::Fingerprint(const Caller& caller, std::string_view arguments) {
  constexpr size_t kKeptBytes = 16;
  if (caller.request_id.empty()) return "";
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  // Finding the algorithm takes OpenSSL longer than the digest does.
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  CHECK(EVP_Digest(arguments.data(), arguments.size(), digest.data(), nullptr, kSha256, nullptr));
  return {digest.begin(), digest.begin() + kKeptBytes};
}

absl::StatusOr<std::optional<std::string>> RequestLog::Recall(uint64_t incarnation) {
  if (caller_.request_id.empty()) return std::nullopt;
  const std::string key = keys::Request(caller_.space, caller_.request_id);
  TENSORAND_ASSIGN_OR_RETURN(const auto record, records_.Get<RequestRecord>(key));
  if (!record) return std::nullopt;
  if (!Holds(*record, incarnation) || record->expire_time() <= records_.now()) {
    TENSORAND_RETURN_IF_ERROR(Forget(records_, key));
    return std::nullopt;
  }
  if (record->fingerprint() != fingerprint_) {
    return WithReason("REQUEST_ID_REUSED",
                      FieldError(absl::StatusCode::kAlreadyExists, "request_id",
                                 Quoted(caller_.request_id), " was used for another request"));
  }
  std::string result = record->result();
  for (int i = 1; i <= record->more_pieces(); ++i) {
    TENSORAND_ASSIGN_OR_RETURN(const auto piece, records_.Get<RequestRecord>(keys::Piece(key, i)));
    if (!piece || piece->expire_time() != record->expire_time()) {
      return FieldError(absl::StatusCode::kDataLoss, "request_id", "the result of ",
                        Quoted(caller_.request_id), " was lost when the store was damaged");
    }
    result += piece->result();
  }
  return result;
}

absl::Status RequestLog::Remember(uint64_t incarnation, std::string_view result) {
  if (caller_.request_id.empty()) return absl::OkStatus();
  const int more_pieces = std::max(static_cast<int>(result.size()) - 1, 0) / kPieceBytes;
  RequestRecord record;
  record.set_fingerprint(fingerprint_);
  record.set_incarnation(incarnation);
  record.set_expire_time(records_.now() + absl::ToInt64Microseconds(caller_.request_id_ttl));
  record.set_owner(caller_.owner);
  record.set_more_pieces(more_pieces);
  Keys pieces(more_pieces + 1);
  for (int i = 0; i <= more_pieces; ++i) {
    pieces[i] = keys::Piece(keys::Request(caller_.space, caller_.request_id), i);
  }
  TENSORAND_RETURN_IF_ERROR(records_.Prefetch(pieces));
  for (const std::string& key : pieces) {
    record.set_result(result.substr(0, kPieceBytes));
    result.remove_prefix(record.result().size());
    TENSORAND_RETURN_IF_ERROR(Forget(records_, key));
    TENSORAND_RETURN_IF_ERROR(records_.Put(key, record, caller_.owner));
    records_.Schedule(record.expire_time(), key, caller_.owner);
  }
  return absl::OkStatus();
}

absl::Status RequestLog::Stale(const Caller& caller) {
  return WithReason(
      "STALE_REQUEST_ID",
      FieldError(absl::StatusCode::kAlreadyExists, "request_id", Quoted(caller.request_id),
                 " was first used before its state was last seeded, set or switched; give each "
                 "run ids of its own, as in ",
                 Quoted("run-2/" + caller.request_id),
                 ", and if every rank seeds, give that call a shared id too",
                 caller.revision ? ""
                                 : "; a retry or a late rank gets the first result with "
                                   "--first-result, or with the header \"tensorand-revision: 0\""));
}

absl::Status RequestLog::Forget(MeteredTransaction& records, const std::string& key) {
  TENSORAND_ASSIGN_OR_RETURN(const auto record, records.Get<RequestRecord>(key));
  if (!record) return absl::OkStatus();
  TENSORAND_RETURN_IF_ERROR(records.Erase(key, record->owner()));
  return records.Erase(keys::Expiry(record->expire_time(), key), record->owner());
}

}  // namespace tensorand::server
