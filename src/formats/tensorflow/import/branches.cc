#include "formats/tensorflow/import/branches.h"

#include <algorithm>

#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/import/optionals.h"
#include "ir/builder/trace.h"
#include "ir/elements.h"

namespace tenfold::tensorflow {
namespace {

/// A branch whose nodes have been added, but whose results wait for the abstract value that all
/// share.
struct OpenBranch {
  TracedRegion region;
  Tensors results;
  Variables::State variables;
};

size_t taken_branch(const Literal& selector, size_t count) {
  const int64_t index = element_as_integer(selector, 0);
  if (selector.shape().type() == ElementType::Pred) return 1 - index;
  return std::min<uint64_t>(index, count - 1);
}

/// Makes the value of every variable that any branch writes one more result of each.
std::set<int> return_written_variables(Variables& variables, const Variables::State& before,
                                       std::vector<OpenBranch>& branches) {
  std::set<int> written;
  for (const OpenBranch& branch : branches) {
    variables.restore(branch.variables);
    for (int number : variables.written_since(before)) written.insert(number);
  }
  for (OpenBranch& branch : branches) {
    variables.restore(branch.variables);
    for (int number : written) branch.results.push_back(variables.read(Variables::handle(number)));
  }
  variables.restore(before);
  return written;
}

/// The abstract value of one result. Optionals that have none in common become a choice.
AbstractValue join_results(const Importer& importer, std::vector<OpenBranch>& branches,
                           size_t index) {
  const auto join_all = [&] {
    AbstractValue abstract;
    for (const OpenBranch& branch : branches)
      abstract = join(importer, abstract, branch.results[index].abstract);
    return abstract;
  };
  try {
    return join_all();
  } catch (const Error&) {
    for (size_t i = 0; i < branches.size(); ++i) {
      Tensor& result = branches[i].results[index];
      if (result.kind() != AbstractValue::Kind::Group &&
          result.kind() != AbstractValue::Kind::Absent)
        throw;
      result = as_choice(result, i, branches.size());
    }
  }
  return join_all();
}

}  // namespace

Expr truth_of(Importer& importer, const Tensor& condition) {
  const Expr x = importer.array(condition, Shape::scalar(ElementType::Pred));
  if (x.shape().rank() > 0) return importer.builder().constant(x.shape().element_count() > 0);
  return x.type() == ElementType::Pred ? x : x != 0;
}

Tensors add_branches(Importer& importer, const Expr& selector,
                     const std::vector<const FunctionDef*>& functions, const Tensors& arguments) {
  const auto call_branch = [&](size_t index) {
    Tensors own;
    for (const Tensor& argument : arguments)
      own.push_back(within_branch(importer, argument, index, functions.size()));
    return importer.call(*functions[index], own);
  };
  if (const std::optional<Literal> known = importer.known_values().glance(selector))
    return call_branch(taken_branch(*known, functions.size()));

  const Site site(Op::Conditional, {selector});
  Variables& variables = importer.variables();
  const Variables::State before = variables.state();
  std::vector<OpenBranch> branches(functions.size());
  for (size_t i = 0; i < functions.size(); ++i) {
    OpenBranch& branch = branches[i];
    branch.region = site.trace_region([&](Scope&) {
      branch.results = call_branch(i);
      return site.wrap_tuple({});
    });
    require(branch.results.size() == branches[0].results.size(),
            "one branch has {} results, but another has {}", branches[0].results.size(),
            branch.results.size());
    branch.variables = variables.state();
    variables.restore(before);
  }
  if (importer.has_refusals()) return {Tensor({AbstractValue::Kind::Refused})};

  const std::set<int> written = return_written_variables(variables, before, branches);
  AbstractValue abstract{AbstractValue::Kind::Group};
  for (size_t i = 0; i < branches[0].results.size(); ++i)
    abstract.parts.push_back(join_results(importer, branches, i));
  std::vector<TracedRegion> regions;
  for (const OpenBranch& branch : branches) {
    regions.push_back(site.resume_region(branch.region.scope, [&](Scope&) {
      const Tensor results = conform(importer, Tensor::group(branch.results), abstract);
      return tuple_of(importer.builder(), results.leaves);
    }));
  }
  Tensors results = Tensor(abstract, elements_of(add_conditional(site, selector, regions))).parts();
  auto next = results.end() - std::ssize(written);
  for (int number : written) variables.write(Variables::handle(number), *next++);
  results.resize(results.size() - written.size());
  return results;
}

}  // namespace tenfold::tensorflow
