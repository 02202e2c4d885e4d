#include "client/cpp/chunk_reader.h"

namespace tensorand::client {
namespace {

constexpr size_t kMostAhead = 4;

}  // namespace

ChunkReader::~ChunkReader() {
  if (!taken_all_) context_.TryCancel();
  for (v1::TensorChunk unwanted; !taken_all_;) Next(unwanted);
}

void ChunkReader::ReadAhead() {
  if (!ahead_.joinable()) ahead_ = std::jthread([this] { FillQueue(); });
}

void ChunkReader::FillQueue() {
  for (v1::TensorChunk chunk; stream_.Read(&chunk);) {
    const MutexLock lock(mutex_);
    queue_.emplace_back().Swap(&chunk);
    changed_.NotifyOne();
    while (queue_.size() >= kMostAhead) changed_.Wait(mutex_);
  }
  const MutexLock lock(mutex_);
  read_all_ = true;
  changed_.NotifyOne();
}

bool ChunkReader::Next(v1::TensorChunk& chunk) {
  if (!ahead_.joinable()) {
    taken_all_ = !stream_.Read(&chunk);
    return !taken_all_;
  }
  chunk.Clear();  // so that its buffers are not freed under the lock
  const MutexLock lock(mutex_);
  while (queue_.empty() && !read_all_) changed_.Wait(mutex_);
  taken_all_ = queue_.empty();
  if (taken_all_) return false;
  chunk.Swap(&queue_.front());
  queue_.pop_front();
  changed_.NotifyOne();
  return true;
}

}  // namespace tensorand::client
