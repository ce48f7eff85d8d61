#include "cpu/emit/emitters.h"

#include "support/fail.h"

namespace tenfold::cpu {

void emit_stage(const Job& job) {
  using enum plan::Algorithm;
  switch (job.stage.algorithm) {
    case Map: return emit_map(job);
    case Reduce: return emit_reduce(job);
    case Gemv: return emit_gemv(job);
    case Gemm: return emit_gemm(job);
    case UpdateSlice: return emit_dynamic_update_slice(job);
    case Scatter: return emit_scatter(job);
    case Scan: return emit_scan(job);
    case Sort: return emit_sort(job);
    case TopK: return emit_top_k(job);
    case Fft: return emit_fft(job);
    case Cholesky: return emit_cholesky(job);
    case TriangularSolve: return emit_triangular_solve(job);
    case Lu: return emit_lu(job);
    case Qr: return emit_qr(job);
    case HouseholderProduct: return emit_householder_product(job);
    case Eigh: return emit_eigh(job);
    case Svd: return emit_svd(job);
    case View:
    case Control: TENFOLD_UNREACHABLE();
  }
}

}  // namespace tenfold::cpu
