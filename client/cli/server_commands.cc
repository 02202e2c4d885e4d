#include "client/cli/server_commands.h"

#include <fstream>
#include <iostream>
#include <streambuf>

#include "client/cli/output_file.h"
#include "client/cli/parse.h"
#include "client/cli/table.h"
#include "kernels/base/files.h"

namespace tensorand::cli {
namespace {

// The export is written a line at a time, so single characters need no path.
class FileBuffer final : public std::streambuf {
 public:
  explicit FileBuffer(OutputFile& file) : file_(file) {}
  const absl::Status& status() const { return status_; }

 protected:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    status_.Update(file_.Write({text, static_cast<size_t>(size)}));
    return status_.ok() ? size : 0;
  }

 private:
  OutputFile& file_;
  absl::Status status_;
};

}  // namespace

absl::Status ServerCommands::Devices() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto devices, client.ListDevices());
  Table table({"name", "backend", "geometry", "memory_bytes", "description"});
  for (const client::DeviceInfo& device : devices) {
    table.Add(
        {device.name, device.backend, device.geometry, device.memory_bytes, device.description});
  }
  TENSORAND_ASSIGN_OR_RETURN(const auto unusable, client.ListUnusableDevices());
  TENSORAND_RETURN_IF_ERROR(table.Print(flags.json));
  for (const auto& [name, reason] : unusable) {
    (flags.json ? std::cerr : std::cout) << name << " cannot be used: " << reason << '\n';
  }
  return absl::OkStatus();
}

absl::Status ServerCommands::Kernels() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto kernels, client.ListKernels());
  Table table({"stream", "distribution", "dtype", "backend"});
  for (const auto& [stream, distribution, dtype, backend] : kernels) {
    table.Add({stream, distribution, std::string(Name(dtype)), backend});
  }
  return table.Print(flags.json);
}

absl::Status ServerCommands::ListNamespaces() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto spaces, client.ListNamespaces());
  Table table({"name", "expire_time"});
  for (const auto& [name, expire_time] : spaces) {
    const bool expires = expire_time != absl::InfiniteFuture();
    table.Add({name, expires ? absl::FormatTime("%FT%TZ", expire_time, absl::UTCTimeZone()) : ""});
  }
  return table.Print(flags.json);
}

absl::Status ServerCommands::Expire() const {
  TENSORAND_ASSIGN_OR_RETURN(
      const absl::Duration lifetime,
      flags.argument == "never" ? absl::InfiniteDuration() : ParseTime("lifetime", flags.argument));
  return client.SetNamespaceLifetime(lifetime, call).status();
}

absl::Status ServerCommands::Delete() const {
  if (flags.argument.empty()) return InvalidField("namespace", "is empty");
  return client.InNamespace(flags.argument).DeleteNamespace(call);
}

absl::Status ServerCommands::Export() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto file, OutputFile::Create("out", flags.out));
  FileBuffer buffer(*file);
  std::ostream out(&buffer);
  const absl::Status exported = client.ExportNamespace(out);
  TENSORAND_RETURN_IF_ERROR(buffer.status());
  TENSORAND_RETURN_IF_ERROR(exported);
  return file->Commit();
}

absl::Status ServerCommands::Import() const {
  if (flags.replay == flags.skip_ahead) {
    return InvalidField("mode", "an import rewinds positions; choose either --replay, to hand out ",
                        "again the draws made since the export, or --skip-ahead");
  }
  std::ifstream in(flags.argument == "-" ? "/dev/stdin" : flags.argument);
  if (!in) return FileError("file", "read", flags.argument);
  const auto mode = flags.replay ? client::ImportMode::kReplay : client::ImportMode::kSkipAhead;
  TENSORAND_ASSIGN_OR_RETURN(const int64_t states, client.ImportNamespace(in, mode, call));
  return WriteFile("out", "-", absl::StrCat("states imported: ", states, "\n"));
}

}  // namespace tensorand::cli
