#pragma once

#include <span>

#include "mpi/messages.h"
#include "support/function_ref.h"

namespace tenfold::mpi {

/// One device's part in a collective with one peer. Envelopes go both ways even where data does
/// not, so two devices that wait for each other at different ops always find that out.
struct Meeting {
  Meeting(const World& world, Route way, const Envelope& envelope)
      : route(way), own(envelope), requests(world) {}

  Route route;
  Envelope own;
  const void* sent = nullptr;
  void* wanted = nullptr;
  Requests requests;
  bool has_peer_arrived = false;
};

/// Returns the peer's next envelope that is of concern to a meeting, if one has arrived.
using EnvelopeSource = FunctionRef<std::optional<Envelope>(const Route&)>;

/// Holds them all at once, and ends the job if a peer does something else.
void hold(const World& world, std::span<Meeting> meetings, EnvelopeSource next_envelope);

}  // namespace tenfold::mpi
