//===- Races.cpp - Finding races inside a block ---------------------------===//

#include "Races.h"

using namespace kernelopt::sim;

bool SparseShadow::turnTo(uint64_t number) {
  auto [entry, isNew] = used.try_emplace(number);
  if (isNew) {
    if (used.size() > mostBytes / sizeof(Page)) {
      used.erase(entry);
      return false;
    }
    if (used.size() > pages.size())
      pages.push_back(std::make_unique<Page>());
    entry->second = pages[used.size() - 1]->data();
  }
  lastNumber = number;
  lastPage = entry->second;
  return true;
}

void SparseShadow::recycle() {
  used.clear();
  lastNumber = noPage;
}
