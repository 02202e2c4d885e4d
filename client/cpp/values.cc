#include "client/cpp/values.h"

#include "absl/strings/ascii.h"
#include "client/cpp/messages.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/util/message_differencer.h"
#include "kernels/base/errors.h"
#include "proto/json.h"
#include "proto/translate.h"

namespace tensorand::client {

template <typename Message>
Saved<Message>::Saved(Message message) : message_(std::make_shared<Message>(std::move(message))) {}

template <typename Message>
absl::StatusOr<Saved<Message>> Saved<Message>::FromJson(std::string_view text) {
  Message message;
  const absl::Status parsed =
      ParseJson(absl::AsciiStrToLower(Message::descriptor()->name()), text, message);
  if (parsed.ok()) return Saved(std::move(message));
  // A later format is the likeliest cause of an unknown field, and the most useful to hear of.
  const absl::Status lenient = google::protobuf::json::JsonStringToMessage(
      WithoutByteOrderMark(text), &message, {.ignore_unknown_fields = true});
  const bool newer = lenient.ok() && message.format_version() > kFormatVersion;
  return newer ? CheckFormatVersion(message.format_version()) : parsed;
}

template <typename Message>
std::string Saved<Message>::ToJson() const {
  return tensorand::ToJson(*message_);
}

template <typename Message>
std::string_view Saved<Message>::stream() const {
  return message_->stream();
}

template <typename Message>
uint64_t Saved<Message>::seed() const {
  return message_->seed();
}

template <typename Message>
uint64_t Saved<Message>::offset() const {
  return message_->offset();
}

template <typename Message>
bool Saved<Message>::operator==(const Saved& other) const {
  return google::protobuf::util::MessageDifferencer::Equals(*message_, *other.message_);
}

template class Saved<v1::State>;
template class Saved<v1::Recipe>;

std::optional<Recipe> RecipeOf(const absl::Status& failure) {
  const std::optional<absl::Cord> payload = failure.GetPayload(kRecipePayload);
  v1::Recipe recipe;
  if (!payload || !recipe.ParseFromString(*payload)) return std::nullopt;
  return Recipe(std::move(recipe));
}

std::optional<std::string> RequestIdOf(const absl::Status& failure) {
  const std::optional<absl::Cord> payload = failure.GetPayload(kRequestIdPayload);
  if (!payload) return std::nullopt;
  return std::string(*payload);
}

absl::Status Tensor::CheckDType(DType viewed) const {
  if (viewed == info_.dtype) return absl::OkStatus();
  return InvalidField("dtype", "a ", Name(info_.dtype), " tensor cannot be viewed as ",
                      Name(viewed));
}

}  // namespace tensorand::client
