#include "mpi/endpoint.h"

#include <algorithm>

#include "mpi/meeting.h"
#include "support/fail.h"

namespace tenfold::mpi {

void Endpoint::collective(const Node& node, std::span<const Outgoing> outgoing,
                          std::span<const Incoming> incoming) {
  const Envelope envelope = envelope_for(Envelope::Kind::Collective, node);
  std::vector<Meeting> meetings;
  const auto meeting_with = [&](int64_t device) -> Meeting& {
    for (Meeting& meeting : meetings) {
      if (meeting.route.peer_id == run_.device_ids[device]) return meeting;
    }
    return meetings.emplace_back(world_, route_to(device), envelope);
  };
  for (const Outgoing& message : outgoing) {
    Meeting& meeting = meeting_with(message.device);
    meeting.sent = message.data;
    meeting.own.sent_bytes = message.bytes;
  }
  for (const Incoming& message : incoming) {
    Meeting& meeting = meeting_with(message.device);
    meeting.wanted = message.data;
    meeting.own.wanted_bytes = message.bytes;
  }
  hold(world_, meetings, [&](const Route& route) { return envelope_after_parcels(route); });
}

void Endpoint::send(const Node& node, const Outgoing& message) {
  sent_.remove_if([](Parcel& parcel) { return parcel.requests.are_done(); });
  const auto* first = static_cast<const std::byte*>(message.data);
  sent_.push_back({route_to(message.device), envelope_for(Envelope::Kind::Transfer, node),
                   std::vector(first, first + message.bytes), Requests(world_)});
  Parcel& parcel = sent_.back();
  parcel.envelope.sent_bytes = message.bytes;
  parcel.requests.send(parcel.route, &parcel.envelope, sizeof(parcel.envelope));
  parcel.requests.send(parcel.route, parcel.data.data(), message.bytes);
}

void Endpoint::receive(const Node& node, const Incoming& message) {
  const Route route = route_to(message.device);
  const Envelope own = envelope_for(Envelope::Kind::Transfer, node);
  const auto is_wanted = [&](const Parcel& parcel) {
    return parcel.route.peer_id == route.peer_id && parcel.envelope.label_key == own.label_key;
  };
  const Wait wait(world_, own);
  while (std::ranges::none_of(received_, is_wanted)) {
    // What follows the parcels may belong to a later op, so it is read only if none is wanted.
    const std::optional<Envelope> theirs = take_envelope(world_, route);
    if (!theirs) {
      wait.for_peer(route);
    } else if (!accept_parcel(route, *theirs)) {
      end_in_disagreement(world_, route, own, *theirs);
    }
  }
  const auto parcel = std::ranges::find_if(received_, is_wanted);
  if (parcel->envelope.sent_bytes != message.bytes)
    end_in_disagreement(world_, route, own, parcel->envelope);
  await(*parcel, own);
  std::ranges::copy(parcel->data, static_cast<std::byte*>(message.data));
  received_.erase(parcel);
}

void Endpoint::finish() {
  for (Parcel& parcel : sent_) await(parcel, parcel.envelope);
  for (Parcel& parcel : received_) await(parcel, Envelope(Envelope::Kind::Exit, "has finished"));
}

Route Endpoint::route_to(int64_t device) const {
  return world_.route(run_.device_ids[device_], run_.device_ids[device]);
}

Envelope Endpoint::envelope_for(Envelope::Kind kind, const Node& node) const {
  const Shape& shape = node.op == Op::Send ? node.operands[0].shape() : node.shape();
  Envelope envelope(kind, text("is in {}'s {} of {} at {}", run_.name, to_string(node.op),
                               shape.to_string(), node.location.to_string()));
  envelope.program_key = run_.program_key;
  envelope.label_key = devices::Label::of(node).key;
  return envelope;
}

std::optional<Envelope> Endpoint::envelope_after_parcels(const Route& route) {
  while (true) {
    const std::optional<Envelope> theirs = take_envelope(world_, route);
    if (!theirs || !accept_parcel(route, *theirs)) return theirs;
  }
}

bool Endpoint::accept_parcel(const Route& route, const Envelope& envelope) {
  if (envelope.kind != Envelope::Kind::Transfer || envelope.program_key != run_.program_key)
    return false;
  received_.push_back(
      {route, envelope, std::vector<std::byte>(envelope.sent_bytes), Requests(world_)});
  Parcel& parcel = received_.back();
  parcel.requests.receive(route, parcel.data.data(), envelope.sent_bytes);
  return true;
}

void Endpoint::await(Parcel& parcel, const Envelope& own) const {
  const Wait wait(world_, own);
  while (!parcel.requests.are_done()) wait.for_data(parcel.route);
}

}  // namespace tenfold::mpi
