#include <llvm/Object/ObjectFile.h>

#include <set>

#include "llvm/backend.h"
#include "llvm/translate.h"

namespace tenfold::backend {

std::vector<std::string> undefined_symbols(const ObjectCode& code) {
  std::set<std::string> used;
  std::set<std::string> defined;
  for (const std::string& bytes : code.objects) {
    const auto object =
        llvm::cantFail(llvm::object::ObjectFile::createObjectFile({bytes, "tenfold"}));
    for (const llvm::object::SymbolRef& symbol : object->symbols()) {
      const bool is_undefined =
          (llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) != 0;
      (is_undefined ? used : defined).insert(llvm::cantFail(symbol.getName()).str());
    }
  }
  for (int64_t i = 0; i < std::ssize(code.data); ++i) defined.insert(data_symbol(i));
  std::erase_if(used, [&](const std::string& name) { return defined.contains(name); });
  return {used.begin(), used.end()};
}

}  // namespace tenfold::backend
