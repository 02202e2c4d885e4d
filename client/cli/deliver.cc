#include "client/cli/deliver.h"

#include <unistd.h>

#include <iostream>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "client/cli/json_printer.h"
#include "client/cli/output_file.h"
#include "client/cli/preview.h"
#include "client/cli/progress.h"
#include "client/cli/tensor_formats.h"

namespace tensorand::cli {
namespace {

class Destination {
 public:
  absl::Status Open(const OutputFlags& flags, const client::TensorInfo& expected) {
    if (flags.out && flags.out == flags.recipe_out) {
      return InvalidField("recipe-out", "is the same as --out");
    }
    json_ = flags.json;
    if (json_ && (flags.out == "-" || flags.recipe_out == "-")) {
      return InvalidField("json", "cannot share the standard output with --out or --recipe-out");
    }
    if (flags.out == "-" && isatty(STDOUT_FILENO) != 0) {
      return InvalidField("out", "raw bytes would go to the terminal; redirect or pipe them");
    }
    if (flags.out) {
      TENSORAND_ASSIGN_OR_RETURN(file_, OutputFile::Create("out", *flags.out));
      path_ = *flags.out;
      TENSORAND_RETURN_IF_ERROR(FileHeader(path_, file_->is_direct(), expected).status());
    }
    if (flags.recipe_out) {
      TENSORAND_ASSIGN_OR_RETURN(recipe_file_, OutputFile::Create("recipe-out", *flags.recipe_out));
    }
    return absl::OkStatus();
  }

  absl::Status Begin(const client::TensorInfo& info) {
    recipe_ = info.recipe;
    TENSORAND_RETURN_IF_ERROR(SaveRecipe());
    progress_.emplace(info.size_bytes);
    if (json_) printer_.emplace(info, /*with_values=*/file_ == nullptr);
    if (file_ != nullptr) {
      TENSORAND_ASSIGN_OR_RETURN(const std::string header,
                                 FileHeader(path_, file_->is_direct(), info));
      return file_->Write(header);
    }
    if (!json_) preview_.emplace(info);
    return absl::OkStatus();
  }

  absl::Status Write(std::span<const std::byte> bytes) {
    if (progress_) progress_->Add(std::ssize(bytes));
    if (file_ != nullptr)
      return file_->Write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (printer_) return printer_->Add(bytes);
    if (preview_) preview_->Add(bytes);
    return absl::OkStatus();
  }

  absl::Status Finish() {
    progress_.reset();
    if (file_ != nullptr) TENSORAND_RETURN_IF_ERROR(file_->Commit());
    if (printer_) return printer_->Finish();
    return preview_ ? WriteFile("out", "-", preview_->Render()) : absl::OkStatus();
  }

  absl::Status WithRecovery(const absl::Status& failure) {
    if (!recipe_) recipe_ = client::RecipeOf(failure);
    std::string advice;
    if (recipe_ && SaveRecipe().ok() && recipe_saved_) {
      advice = "; the draw is not lost: expand the recipe in --recipe-out";
    } else if (recipe_) {
      std::string json = recipe_->ToJson();
      std::erase_if(json, absl::ascii_isspace);
      advice = "; the draw is not lost: expand the recipe " + json;
    } else if (const std::optional<std::string> id = client::RequestIdOf(failure);
               id && (absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure))) {
      advice = absl::StrCat("; to retry safely within two minutes, add --request-id=", Quoted(*id));
    }
    return {failure.code(), absl::StrCat(failure.message(), advice)};
  }

 private:
  absl::Status SaveRecipe() {
    if (recipe_file_ == nullptr || !recipe_) return absl::OkStatus();
    const std::unique_ptr<OutputFile> file = std::move(recipe_file_);
    TENSORAND_RETURN_IF_ERROR(file->Write(recipe_->ToJson()));
    TENSORAND_RETURN_IF_ERROR(file->Commit());
    recipe_saved_ = true;
    return absl::OkStatus();
  }

  std::unique_ptr<OutputFile> file_;
  std::string path_;
  std::optional<Preview> preview_;  // in place of a file
  bool json_ = false;
  std::optional<JsonPrinter> printer_;
  std::optional<Progress> progress_;
  std::unique_ptr<OutputFile> recipe_file_;
  std::optional<client::Recipe> recipe_;
  bool recipe_saved_ = false;
};

}  // namespace

absl::Status Deliver(
    const OutputFlags& flags, const client::TensorInfo& expected,
    absl::FunctionRef<absl::StatusOr<client::TensorInfo>(const client::Sink&)> fetch) {
  Destination destination;
  TENSORAND_RETURN_IF_ERROR(destination.Open(flags, expected));
  const absl::StatusOr<client::TensorInfo> info =
      fetch({std::bind_front(&Destination::Begin, &destination),
             std::bind_front(&Destination::Write, &destination)});
  const absl::Status done = info.ok() ? destination.Finish() : info.status();
  if (!done.ok()) return destination.WithRecovery(done);
  if (!info->fallback_reason.empty()) {
    std::cerr << "tensorand: the CPU ran this draw: " << info->fallback_reason << '\n';
  }
  return absl::OkStatus();
}

}  // namespace tensorand::cli
