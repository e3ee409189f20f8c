//===- SchedDialect.td - The dialect of scheduled IR, and its attributes --===//

#ifndef SCHED_DIALECT_TD
#define SCHED_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Sched_Dialect : Dialect {
  let name = "sched";
  let cppNamespace = "::mlir::kernel";
  let summary = "What the compiler decides about a kernel";
  let description = [{
    Only passes write these ops and attributes: layouts, asynchronous copies and
    matmuls, and a plan for each access. They stand among the ops of the `kernel`
    dialect. They are internal, and may change in any release.
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

class Sched_Enum<string name, string summary, list<list<string>> cases>
    : I32Enum<name, summary,
              !foreach(i, !range(cases),
                       I32EnumCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::mlir::kernel";
}

def Sched_Stage : Sched_Enum<"Stage", "how far a kernel has been compiled",
    [["Source", "source"], ["Normal", "normal"], ["Selected", "selected"],
     ["Distributed", "distributed"], ["Expanded", "expanded"],
     ["Allocated", "allocated"], ["Scheduled", "scheduled"]]>;

def Sched_MaskShape : Sched_Enum<"MaskShape", "how a mask varies in a vector",
    [["Any", "any"], ["Interval", "interval"], ["Uniform", "uniform"]]>;

def Sched_Instruction : Sched_Enum<"AccessInstruction", "what makes an access",
    [["Plain", "plain"], ["NonCoherent", "non_coherent"],
     ["Matrices", "matrices"], ["WarpAdd", "warp_add"]]>;

def Sched_TensorMapType : TypeDef<Sched_Dialect, "TensorMap"> {
  let mnemonic = "tensor_map";
  let summary = "The result of a `sched.tensor_map`";
}

def Sched_LayoutAttr : AttrDef<Sched_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which thread holds each element of a tile";
  let description = [{
    Each list gives, for one bit of a register, lane or warp number, the bit of
    the row-major element number that it selects, or 0 where threads that
    differ in that bit hold copies.
  }];
  let parameters = (ins ArrayRefParameter<"uint32_t">:$registers,
                        ArrayRefParameter<"uint32_t">:$lanes,
                        ArrayRefParameter<"uint32_t">:$warps);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Sched_StageAttr : EnumAttr<Sched_Dialect, Sched_Stage, "stage"> {
  let description = [{
    It stands on a `kernel.func` as `sched.stage`, and the verifier holds the kernel
    to it. Each stage keeps what those before it have.

    | Stage | The kernel |
    |---|---|
    | `source` | is as its author wrote it; no attribute is needed |
    | `normal` | has no calls, and each access names its buffer directly |
    | `selected` | may have the `sched` ops of TMA, `cp.async` and `wgmma` |
    | `distributed` | has a layout for every tile |
    | `expanded` | has no exchange between warps but through shared memory |
    | `allocated` | has an offset for every shared buffer |
    | `scheduled` | has its barriers, as far as the re-check can confirm |
  }];
  let assemblyFormat = "`<` $value `>`";
}

def Sched_PlanAttr : AttrDef<Sched_Dialect, "Plan"> {
  let mnemonic = "plan";
  let summary = "How one access is lowered";
  let description = [{
    It stands on the access as `sched.plan`. Every part has a default, and the
    re-check confirms each.

    | Part | Meaning |
    |---|---|
    | `instruction` | `plain`; `non_coherent`, for `ld.global.nc`; `matrices`, for `ldmatrix` or `stmatrix`; or `warp_add`, where each warp sums its elements and adds once |
    | `mask` | `uniform` if it is the same throughout each vector, and `interval` if a vector is enabled wherever both its ends are |
    | `vector_bits` | the bits of an element's number that select within a vector, if they are not its lowest register bits |
    | `steps` | for each bit of a register's number, the bytes by which it moves the address, or 0 where that is computed anew |
  }];
  let parameters = (ins
      DefaultValuedParameter<"AccessInstruction",
                             "AccessInstruction::Plain">:$instruction,
      DefaultValuedParameter<"MaskShape", "MaskShape::Any">:$mask,
      OptionalParameter<"DenseI32ArrayAttr">:$vector_bits,
      OptionalParameter<"DenseI32ArrayAttr">:$steps);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Sched_ExitAttr : AttrDef<Sched_Dialect, "Exit"> {
  let mnemonic = "exit";
  let summary = "What a block does between a failed assert and its end";
  let description = [{
    It stands on a `kernel.assert` as `sched.exit`. After it has reported, the block
    frees those that wait at a grid barrier if it `leaves_grid`. It waits for the
    copies into the kernel's first `rings`, and for TMA `stores`, since neither may
    outlive its shared memory. It then passes `cluster_barriers`, so that it outlives
    its peers' accesses to that memory.
  }];
  let parameters = (ins DefaultValuedParameter<"bool", "false">:$leaves_grid,
                        DefaultValuedParameter<"unsigned", "0">:$rings,
                        DefaultValuedParameter<"bool", "false">:$stores,
                        DefaultValuedParameter<"unsigned", "0">:$cluster_barriers);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif // SCHED_DIALECT_TD
