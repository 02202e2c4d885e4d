#pragma once

#include <deque>
#include <thread>

#include "kernels/base/mutex.h"
#include "tensorand/v1/service.grpc.pb.h"

namespace tensorand::client {

// The chunks of one call, in order. It cancels the call if it is dropped before their end.
class ChunkReader {
 public:
  using Stream = grpc::ClientReader<v1::TensorChunk>;

  ChunkReader(Stream& stream, grpc::ClientContext& context) : stream_(stream), context_(context) {}
  ChunkReader(const ChunkReader&) = delete;
  ChunkReader& operator=(const ChunkReader&) = delete;
  ~ChunkReader();

  // From now on a thread empties the socket while the caller checks and stores a chunk.
  void ReadAhead();

  bool Next(v1::TensorChunk& chunk);

 private:
  void FillQueue();

  Stream& stream_;
  grpc::ClientContext& context_;
  bool taken_all_ = false;
  Mutex mutex_;
  ConditionVariable changed_;
  std::deque<v1::TensorChunk> queue_ ABSL_GUARDED_BY(mutex_);
  bool read_all_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread ahead_;
};

}  // namespace tensorand::client
