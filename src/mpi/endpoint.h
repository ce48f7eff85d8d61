#pragma once

#include <list>

#include "mpi/messages.h"

namespace tenfold::mpi {

/// One device's messages in one run. Only its own thread uses it.
class Endpoint {
 public:
  Endpoint(const World& world, const devices::SharedRun& run, int device)
      : world_(world), run_(run), device_(device) {}

  void collective(const Node& node, std::span<const Outgoing> outgoing,
                  std::span<const Incoming> incoming);
  void send(const Node& node, const Outgoing& message);
  void receive(const Node& node, const Incoming& message);

  /// Waits until all that was sent has left.
  void finish();

 private:
  /// The data of a send, which is copied at both ends since neither waits for the other.
  struct Parcel {
    Route route;
    Envelope envelope;
    std::vector<std::byte> data;
    Requests requests;
  };

  Route route_to(int64_t device) const;
  Envelope envelope_for(Envelope::Kind kind, const Node& node) const;
  std::optional<Envelope> envelope_after_parcels(const Route& route);
  /// Begins to receive the data, if the envelope is that of a parcel for this run.
  bool accept_parcel(const Route& route, const Envelope& envelope);
  void await(Parcel& parcel, const Envelope& own) const;

  const World& world_;
  const devices::SharedRun& run_;
  int device_;
  std::list<Parcel> sent_;
  std::list<Parcel> received_;
};

}  // namespace tenfold::mpi
