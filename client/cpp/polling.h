// Who reads the sockets. By default gRPC passes each reply through three threads of its own, and
// waking them takes longer than a small draw does. With its older client, the caller reads.
#pragma once

#include <grpcpp/channel.h>

#include "absl/time/time.h"

namespace tensorand::client {

// Has no effect once gRPC has started, or if the program has chosen gRPC's experiments itself.
void PreferReadingOnCallersThreads();

// Sleeps, but goes on reading the sockets, without which a channel is slow to connect again.
void PollFor(grpc::Channel& channel, absl::Duration duration);

}  // namespace tensorand::client
