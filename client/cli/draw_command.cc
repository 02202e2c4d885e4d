#include "client/cli/draw_command.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/operand_flags.h"
#include "client/cli/output_file.h"
#include "client/cli/state_file.h"
#include "kernels/base/files.h"
#include "kernels/selection/layout.h"
#include "kernels/tensor/arithmetic_name.h"
#include "proto/translate_distribution.h"
#include "tensorand/v1/tensor.pb.h"

namespace tensorand::cli {
namespace {

// What the parameters broadcast to. Any that does not fit it is refused later, by name.
absl::StatusOr<Shape> JointShape(const std::vector<Operand>& operands) {
  // The last dimension of weights counts the categories, which the result does not have.
  if (operands.empty() || operands.front().parameter == "weights")
    return InvalidField("shape", "is required, as in 3,4");
  Shape joint;
  for (const Operand& operand : operands) {
    joint.insert(joint.begin(), std::max(joint.size(), operand.shape.size()) - joint.size(), 1);
    std::transform(operand.shape.rbegin(), operand.shape.rend(), joint.rbegin(), joint.rbegin(),
                   [](int64_t size, int64_t so_far) { return so_far == 1 ? size : so_far; });
  }
  return joint;
}

absl::Status ParseTensor(const DrawFlags& flags, client::DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(request.distribution,
                             ParseDistribution(flags.distribution, request.operands));
  if (!flags.shape && flags.like.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(request.shape, JointShape(request.operands));
  }
  TENSORAND_RETURN_IF_ERROR(Read("shape", flags.shape, ParseShape, request.shape));
  if (flags.dtype) {
    TENSORAND_ASSIGN_OR_RETURN(request.dtype, ParseDType(*flags.dtype));
  }
  for (const std::string& like : flags.like) {
    TENSORAND_ASSIGN_OR_RETURN(request.like.emplace_back(), ParseExample(like));
  }
  if (!flags.diag_num && !flags.diag_step && !flags.diag_val) return absl::OkStatus();
  if (!flags.diag_num) return InvalidField("diag-num", "is required for a diagonal");
  Diagonal& diagonal = request.diagonal.emplace();
  TENSORAND_RETURN_IF_ERROR(Read("diag-num", flags.diag_num, ParseInteger, diagonal.num));
  TENSORAND_RETURN_IF_ERROR(Read("diag-step", flags.diag_step, ParseInteger, diagonal.step));
  return Read("diag-val", flags.diag_val, ParseReal, diagonal.value);
}

absl::Status ParseSource(const DrawFlags& flags, client::DrawRequest& request) {
  request.device = flags.device;
  TENSORAND_RETURN_IF_ERROR(Read("index", flags.index, ParseInteger, request.index));
  TENSORAND_RETURN_IF_ERROR(Read("op-seed", flags.op_seed, ParseInteger, request.op_seed));
  TENSORAND_RETURN_IF_ERROR(
      Read("arithmetic", flags.arithmetic, ParseArithmetic, request.arithmetic));
  if (!flags.seed) {
    if (!flags.stream && !flags.offset && !flags.label) return absl::OkStatus();
    return InvalidField("seed", "is required with --stream, --offset and --label");
  }
  TENSORAND_ASSIGN_OR_RETURN(client::OwnSeed own,
                             ParseSeed(*flags.seed, flags.stream.value_or("")));
  own.label = flags.label;
  TENSORAND_RETURN_IF_ERROR(Read("offset", flags.offset, ParseUnsigned, own.offset));
  request.own_seed = std::move(own);
  return absl::OkStatus();
}

absl::StatusOr<client::Recipe> WithOperands(const client::Recipe& recipe,
                                            const std::vector<std::string>& flags) {
  std::vector<Operand> operands;
  for (const std::string& flag : flags) {
    const std::pair<std::string, std::string> halves =
        absl::StrSplit(flag, absl::MaxSplits('=', 1));
    if (!NamesTensor(halves.second))
      return InvalidField("operand", Quoted(flag), " is not as in rate=[1,2] or rate=FILE.npy");
    TENSORAND_ASSIGN_OR_RETURN(const Distribution distribution,
                               ReadDistribution(recipe.message().tensor()));
    TENSORAND_ASSIGN_OR_RETURN(operands.emplace_back(),
                               ParseOperand(distribution, halves.first, halves.second));
  }
  return client::WithOperands(recipe, operands);
}

std::string Render(const client::Explanation& explanation) {
  const client::KernelInfo& kernel = explanation.kernel;
  const client::TensorInfo& info = explanation.info;
  return absl::StrCat(kernel.stream, " ", kernel.distribution, " ", Name(kernel.dtype), " ",
                      kernel.backend, " kernel, on ", info.device, ": ", Name(info.layout), " ",
                      ToString(info.shape), ", ", info.size_bytes, " bytes\n  ",
                      absl::StrJoin(explanation.reasons, "\n  "), "\n");
}

absl::StatusOr<client::TensorInfo> ExpandHere(const client::DrawRequest& request,
                                              const client::Recipe& reserved,
                                              const client::Sink& sink) {
  if (!request.like.empty()) return InvalidField("like", "cannot be given without a server");
  TENSORAND_ASSIGN_OR_RETURN(const client::Recipe recipe,
                             client::WithOperands(reserved, request.operands));
  client::Delivery delivery = request.delivery;
  if (delivery.run_on.empty()) delivery.run_on = request.device;
  return client::ExpandLocallyTo(recipe, delivery, sink);
}

absl::Status CheckFitsStateFile(const std::string& path, const DrawFlags& flags,
                                const client::CallOptions& call) {
  if (!call.request_id.empty())
    return InvalidField("request-id", "a state file remembers no requests");
  if (flags.explain) return InvalidField("explain", "needs a server, and so cannot take --state");
  for (const auto& [name, other] :
       {std::pair{"out", flags.output.out}, {"recipe-out", flags.output.recipe_out}}) {
    if (std::error_code absent; other && std::filesystem::equivalent(*other, path, absent)) {
      return InvalidField(name, "is the same as --state");
    }
  }
  return absl::OkStatus();
}

// The file moves once nothing can refuse the draw, and before any value is given out.
absl::StatusOr<client::TensorInfo> DrawFromFile(const std::string& path,
                                                const client::DrawRequest& request,
                                                const client::Sink& sink) {
  TENSORAND_ASSIGN_OR_RETURN(std::unique_ptr<StateFile> file, StateFile::Lock(path));
  TENSORAND_ASSIGN_OR_RETURN(client::State state, file->Read());
  TENSORAND_ASSIGN_OR_RETURN(const client::Recipe recipe, client::ReserveLocally(request, state));
  const auto begin = [&](const client::TensorInfo& info) -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(file->Replace(state));
    file.reset();
    return sink.begin(info);
  };
  return ExpandHere(request, recipe, {begin, sink.write});
}

}  // namespace

absl::StatusOr<client::DrawRequest> ParseDraw(const DrawFlags& flags) {
  client::DrawRequest request;
  TENSORAND_RETURN_IF_ERROR(ParseTensor(flags, request));
  TENSORAND_RETURN_IF_ERROR(ParseSource(flags, request));
  TENSORAND_ASSIGN_OR_RETURN(request.delivery, ParseDelivery(flags.selection));
  CountFromEnds(
      request.shape.empty() && !request.like.empty() ? request.like.back().shape : request.shape,
      request.delivery.selection);
  request.delivery.run_on = flags.run_on;
  request.delivery.no_fallback = flags.no_fallback;
  return request;
}

absl::Status RunDraw(const client::Client& client, const DrawFlags& flags,
                     const client::CallOptions& call) {
  TENSORAND_ASSIGN_OR_RETURN(const client::DrawRequest request, ParseDraw(flags));
  if (flags.state) TENSORAND_RETURN_IF_ERROR(CheckFitsStateFile(*flags.state, flags, call));
  if (flags.explain) {
    TENSORAND_ASSIGN_OR_RETURN(const client::Explanation explanation, client.Explain(request));
    return WriteFile("out", "-", Render(explanation));
  }
  TENSORAND_ASSIGN_OR_RETURN(const client::TensorInfo expected, client::Measure(request));
  const auto fetch = [&](const client::Sink& sink) -> absl::StatusOr<client::TensorInfo> {
    if (flags.state) return DrawFromFile(*flags.state, request, sink);
    if (!flags.local) return client.DrawTo(request, sink, call);
    if (!request.own_seed)
      return InvalidField("seed", "is required with --local, which has no server");
    TENSORAND_ASSIGN_OR_RETURN(const client::Recipe recipe, client::ReserveLocally(request));
    return ExpandHere(request, recipe, sink);
  };
  return Deliver(flags.output, expected, fetch);
}

absl::Status RunExpand(const client::Client& client, const ExpandFlags& flags) {
  TENSORAND_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile("recipe", flags.recipe));
  TENSORAND_ASSIGN_OR_RETURN(const client::Recipe saved, client::Recipe::FromJson(text));
  TENSORAND_ASSIGN_OR_RETURN(const client::Recipe recipe, WithOperands(saved, flags.operands));
  TENSORAND_ASSIGN_OR_RETURN(client::Delivery delivery, ParseDelivery(flags.selection));
  const auto& sizes = recipe.message().tensor().shape();
  CountFromEnds({sizes.begin(), sizes.end()}, delivery.selection);
  delivery.run_on = flags.device;
  delivery.no_fallback = flags.no_fallback;
  TENSORAND_ASSIGN_OR_RETURN(const client::TensorInfo expected, client::Measure(recipe, delivery));
  return Deliver(flags.output, expected, [&](const client::Sink& sink) {
    return flags.local ? client::ExpandLocallyTo(recipe, delivery, sink)
                       : client.ExpandTo(recipe, delivery, sink);
  });
}

}  // namespace tensorand::cli
