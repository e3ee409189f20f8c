//===- TidyScope.cpp - Keeping clang-tidy to the project's code -----------===//
//
// A plugin that tidy.py builds and loads. The first check that asks for a
// node's parent makes clang-tidy map the whole translation unit, LLVM's headers
// included, which takes six times as long as all the rest.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {
class NarrowScope : public ASTConsumer {
public:
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *decl : group)
      if (!decl->getASTContext().getSourceManager().isInSystemHeader(
              decl->getLocation()))
        own.push_back(decl);
    return true;
  }
  void HandleInterestingDecl(DeclGroupRef) override {}
  void HandleTranslationUnit(ASTContext &context) override {
    context.setTraversalScope(own);
  }

private:
  std::vector<Decl *> own;
};

struct NarrowScopeAction : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &,
                                                 StringRef) override {
    return std::make_unique<NarrowScope>();
  }
  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};
} // namespace

static FrontendPluginRegistry::Add<NarrowScopeAction>
    registration("narrow-scope", "Skips the declarations of system headers");
