#include "mpi/meeting.h"

namespace tenfold::mpi {
namespace {

bool match(const Envelope& a, const Envelope& b) {
  return a.kind == b.kind && a.program_key == b.program_key && a.label_key == b.label_key &&
         a.sent_bytes == b.wanted_bytes && a.wanted_bytes == b.sent_bytes;
}

/// Returns whether it is over.
bool advance(const World& world, Meeting& meeting, EnvelopeSource next_envelope) {
  if (!meeting.has_peer_arrived) {
    const std::optional<Envelope> theirs = next_envelope(meeting.route);
    if (!theirs) return false;
    if (!match(meeting.own, *theirs))
      end_in_disagreement(world, meeting.route, meeting.own, *theirs);
    meeting.has_peer_arrived = true;
    meeting.requests.receive(meeting.route, meeting.wanted, meeting.own.wanted_bytes);
  }
  return meeting.requests.are_done();
}

}  // namespace

void hold(const World& world, std::span<Meeting> meetings, EnvelopeSource next_envelope) {
  if (meetings.empty()) return;
  for (Meeting& meeting : meetings) {
    meeting.requests.send(meeting.route, &meeting.own, sizeof(meeting.own));
    meeting.requests.send(meeting.route, meeting.sent, meeting.own.sent_bytes);
  }
  const Wait wait(world, meetings.front().own);
  while (true) {
    const Meeting* moving = nullptr;
    const Meeting* absent = nullptr;
    for (Meeting& meeting : meetings) {
      if (advance(world, meeting, next_envelope)) continue;
      (meeting.has_peer_arrived ? moving : absent) = &meeting;
    }
    if (moving != nullptr) {
      wait.for_data(moving->route);
    } else if (absent != nullptr) {
      wait.for_peer(absent->route);
    } else {
      return;
    }
  }
}

}  // namespace tenfold::mpi
