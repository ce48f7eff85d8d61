#include "lower/emit/emitters.h"

#include "lower/plan/axis_map.h"
#include "support/fail.h"

namespace tenfold::lower {

void emit_stage(const Job& job) {
  if (job.stage.kind == StageKind::Map) return emit_map(job);
  if (job.stage.kind == StageKind::Reduce) {
    return streams_matrix(job.node()) ? emit_streamed_product(job) : emit_reduce(job);
  }
  switch (job.node().op) {
    case Op::Dot: return emit_product(job);
    case Op::DynamicUpdateSlice: return emit_dynamic_update_slice(job);
    case Op::Scatter: return emit_scatter(job);
    case Op::Scan: return emit_scan(job);
    case Op::Sort: return emit_sort(job);
    case Op::TopK: return emit_top_k(job);
    case Op::Fft: return emit_fft(job);
    case Op::Cholesky: return emit_cholesky(job);
    case Op::TriangularSolve: return emit_triangular_solve(job);
    case Op::Lu: return emit_lu(job);
    case Op::Qr: return emit_qr(job);
    case Op::HouseholderProduct: return emit_householder_product(job);
    case Op::Eigh: return emit_eigh(job);
    case Op::Svd: return emit_svd(job);
    default: TENFOLD_UNREACHABLE();
  }
}

}  // namespace tenfold::lower
