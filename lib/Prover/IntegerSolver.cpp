//===- IntegerSolver.cpp - Z3, for linear integer arithmetic --------------===//

#include "Methods.h"
#include "kernel/Analysis/Budgets.h"

#include "llvm/Support/raw_ostream.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

/// Z3 is opened on first use. It needs the system's C++ runtime, and a process
/// keeps the first one that it loads, which may be too old for what a host
/// loads next. A host, whose compiles run in a server, thus never gets one from
/// us.
static void *findInZ3(const char *name) {
  static void *library = dlopen(KERNEL_Z3_NAME, RTLD_NOW | RTLD_LOCAL);
  void *function = library ? dlsym(library, name) : nullptr;
  if (!function)
    llvm::reportFatalUsageError(Twine("cannot load ") + name +
                                " from " KERNEL_Z3_NAME);
  return function;
}

/// `Z3(mk_add)` is the function `Z3_mk_add`.
#define Z3(name)                                                               \
  [] {                                                                         \
    static void *function = findInZ3("Z3_" #name);                             \
    return reinterpret_cast<decltype(&Z3_##name)>(function);                   \
  }()

IntegerSolver::IntegerSolver() {
  Z3_config config = Z3(mk_config)();
  context = Z3(mk_context)(config);
  Z3(del_config)(config);
  // The default handler exits; without one an error is an undecided query.
  Z3(set_error_handler)(context, nullptr);
}

IntegerSolver::~IntegerSolver() {
  if (model)
    Z3(model_dec_ref)(context, model);
  if (solver)
    Z3(solver_dec_ref)(context, solver);
  Z3(del_context)(context);
}

void IntegerSolver::reset() {
  // Each query has its own solver, so that no answer rests on Z3's undoing the
  // state of a search that was cut short.
  if (solver)
    Z3(solver_dec_ref)(context, solver);
  solver = Z3(mk_simple_solver)(context);
  Z3(solver_inc_ref)(context, solver);
  // A scope selects the incremental core, which suits refinement better.
  Z3(solver_push)(context, solver);
  translated.clear();
  atoms.clear();
}

Z3_ast IntegerSolver::makeNumber(const Int &value) {
  std::string digits;
  llvm::raw_string_ostream(digits) << value;
  return Z3(mk_numeral)(context, digits.c_str(), Z3(mk_int_sort)(context));
}

Z3_ast IntegerSolver::declare(Term atom) {
  Z3_ast value =
      Z3(mk_const)(context, Z3(mk_int_symbol)(context, int(atoms.size())),
                   Z3(mk_int_sort)(context));
  atoms.push_back(atom);
  if (atom->divisor > 1) {
    Z3_ast factors[] = {makeNumber(atom->divisor), value};
    value = Z3(mk_mul)(context, 2, factors);
  }
  Z3(solver_assert)(context, solver,
                    Z3(mk_ge)(context, value, makeNumber(atom->range.low)));
  Z3(solver_assert)(context, solver,
                    Z3(mk_le)(context, value, makeNumber(atom->range.high)));
  return value;
}

Z3_ast IntegerSolver::translate(Term term) {
  if (Z3_ast known = translated.lookup(term))
    return known;
  SmallVector<Z3_ast> operands;
  for (Term operand : term->operands)
    operands.push_back(translate(operand));
  Z3_ast result = nullptr;
  switch (term->kind) {
  case Kind::Sum:
    for (auto [operand, coefficient] :
         llvm::zip(operands, term->coefficients)) {
      Z3_ast factors[] = {makeNumber(coefficient), operand};
      operand = Z3(mk_mul)(context, 2, factors);
    }
    operands.push_back(makeNumber(term->constant));
    result = Z3(mk_add)(context, operands.size(), operands.data());
    break;
  case Kind::NotNegative:
    result = Z3(mk_ge)(context, operands[0], makeNumber(Int(0)));
    break;
  case Kind::Zero:
    result = Z3(mk_eq)(context, operands[0], makeNumber(Int(0)));
    break;
  case Kind::Not:
    result = Z3(mk_not)(context, operands[0]);
    break;
  case Kind::All:
    result = operands.empty()
                 ? Z3(mk_true)(context)
                 : Z3(mk_and)(context, operands.size(), operands.data());
    break;
  default:
    result = declare(term);
  }
  return translated[term] = result;
}

void IntegerSolver::add(Term condition) {
  Z3(solver_assert)(context, solver, translate(condition));
}

uint64_t IntegerSolver::getWorkDone() {
  Z3_stats statistics = Z3(solver_get_statistics)(context, solver);
  Z3(stats_inc_ref)(context, statistics);
  uint64_t work = workDone;
  for (unsigned i = 0, e = Z3(stats_size)(context, statistics); i < e; ++i)
    if (StringRef(Z3(stats_get_key)(context, statistics, i)) == "rlimit count")
      work = Z3(stats_is_uint)(context, statistics, i)
                 ? Z3(stats_get_uint_value)(context, statistics, i)
                 : uint64_t(Z3(stats_get_double_value)(context, statistics, i));
  Z3(stats_dec_ref)(context, statistics);
  return work;
}

Answer IntegerSolver::check(uint64_t &allowance) {
  // Z3 reads a limit of 0 as none.
  if (allowance == 0)
    return Answer::Undecided;
  Z3_params parameters = Z3(mk_params)(context);
  Z3(params_inc_ref)(context, parameters);
  auto set = [&](const char *name, unsigned value) {
    Z3(params_set_uint)(context, parameters,
                        Z3(mk_string_symbol)(context, name), value);
  };
  set("rlimit", std::min<uint64_t>(allowance, UINT32_MAX));
  // A backstop, should some part of Z3 fail to count its work.
  set("timeout", budgets::z3Milliseconds.limit);
  // The older simplex has no cuts whose numbers can grow without bound.
  set("arith.solver", 2);
  // Otherwise Z3 replaces the process's handler of SIGINT for each query.
  Z3(params_set_bool)(context, parameters,
                      Z3(mk_string_symbol)(context, "ctrl_c"), false);
  Z3(solver_set_params)(context, solver, parameters);
  Z3(params_dec_ref)(context, parameters);

  Z3_lbool verdict = Z3(solver_check)(context, solver);
  uint64_t before = std::exchange(workDone, getWorkDone());
  // No answer is trusted from a run that reached its limit.
  if (verdict == Z3_L_UNDEF || workDone - before >= allowance) {
    allowance = 0;
    return Answer::Undecided;
  }
  allowance -= workDone - before;
  if (verdict == Z3_L_FALSE)
    return Answer::Never;
  if (model)
    Z3(model_dec_ref)(context, model);
  model = Z3(solver_get_model)(context, solver);
  if (!model)
    return Answer::Undecided;
  Z3(model_inc_ref)(context, model);
  return Answer::Possible;
}

Int IntegerSolver::getValue(Term term) {
  Z3_ast value = nullptr;
  if (!Z3(model_eval)(context, model, translate(term), true, &value))
    return Int(0);
  if (term->isCondition())
    return Int(Z3(get_bool_value)(context, value) == Z3_L_TRUE);
  if (int64_t small = 0; Z3(get_numeral_int64)(context, value, &small))
    return Int(small);
  StringRef digits = Z3(get_numeral_string)(context, value);
  return Int(APInt(4 * digits.size() + 1, digits, 10));
}
