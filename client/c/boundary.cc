#include "client/c/boundary.h"

#include <algorithm>
#include <array>
#include <exception>
#include <new>
#include <stdexcept>

#include "kernels/base/float_environment.h"
#include "kernels/base/version.h"

namespace tensorand::c {
namespace {

// Arrays, so that a failure can be kept when there is no memory left.
thread_local std::array<char, 1024> last_message;
thread_local std::array<char, 128> last_field;

tensorand_status Failed(absl::StatusCode code, std::string_view message, std::string_view field) {
  last_message[message.copy(last_message.data(), last_message.size() - 1)] = '\0';
  last_field[field.copy(last_field.data(), last_field.size() - 1)] = '\0';
  return static_cast<tensorand_status>(code);
}

absl::Status CheckPointers(std::initializer_list<Required> pointers) {
  for (const auto& [name, is_missing] : pointers) {
    if (is_missing) return InvalidField(name, "must not be NULL");
  }
  return absl::OkStatus();
}

}  // namespace

tensorand_status Guard(std::initializer_list<Required> pointers,
                       absl::FunctionRef<absl::Status()> body) noexcept {
  constexpr std::string_view kNoMemory = "this process is out of memory";
  try {
    const DefaultFloatEnvironment arithmetic;
    absl::Status status = CheckPointers(pointers);
    if (status.ok()) status = body();
    return status.ok() ? TENSORAND_OK
                       : Failed(status.code(), status.message(), DetailOf(status).field);
  } catch (const std::bad_alloc&) {
    return Failed(absl::StatusCode::kResourceExhausted, kNoMemory, "");
  } catch (const std::length_error&) {
    return Failed(absl::StatusCode::kResourceExhausted, kNoMemory, "");
  } catch (const std::exception& error) {
    return Failed(absl::StatusCode::kInternal, error.what(), "");
  }
}

char* Copied(std::string_view bytes) {
  char* copy = new char[bytes.size() + 1];
  *std::ranges::copy(bytes, copy).out = '\0';
  return copy;
}

absl::StatusOr<Shape> ShapeOf(const int64_t* sizes, size_t rank) {
  if (rank > TENSORAND_MAX_RANK) {
    return InvalidField("rank", rank, " is above the limit of ", int{TENSORAND_MAX_RANK});
  }
  return Shape(sizes, sizes + rank);
}

}  // namespace tensorand::c

const char* tensorand_version() { return tensorand::kVersion; }
const char* tensorand_error_message() { return tensorand::c::last_message.data(); }
const char* tensorand_error_field() { return tensorand::c::last_field.data(); }
void tensorand_free(void* data) { delete[] static_cast<char*>(data); }
