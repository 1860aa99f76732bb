#include "pipeline/sources/attention/case_list.h"

#include <algorithm>

#include "formats/io/directory.h"
#include "formats/io/folder_walk.h"
#include "pipeline/sources/attention/case_source.h"

namespace dumpdiff {
namespace {

bool IdSelects(const std::string& id, const std::string& name) {
  if (id.ends_with('/')) return id == name + '/';
  const std::string last = BaseName(name);
  return id == "all" || id == name || id == last || last.starts_with(id + '_') ||
         (id.find('/') != std::string::npos && name.starts_with(id + '_'));
}

}  // namespace

Result<std::vector<ListedCase>> FindCaseFolders(const std::string& root) {
  if (!IsFolder(root)) return Fail("{}: there is no such folder", root);
  std::vector<ListedCase> cases;
  WalkFolders(root, {.tries_broken_links = true}, [&](WalkedFolder& folder) {
    if (!folder.listed || IsCaseFolder(folder.files))
      cases.push_back({folder.relative.empty() ? "." : folder.relative});
    std::erase_if(folder.subfolders,
                  [](const std::string& name) { return name.starts_with('.') || name == "lost+found"; });
  });
  if (cases.empty()) return Fail("no cases: no folder in {} has cpu_out, gpu_out, npu_out, or q, k and v", root);
  std::sort(cases.begin(), cases.end(), [](const ListedCase& a, const ListedCase& b) { return a.name < b.name; });
  return cases;
}

std::vector<std::string> SelectCases(const std::vector<std::string>& ids, std::vector<ListedCase>& cases) {
  std::vector<std::string> unknown;
  for (const std::string& id : ids) {
    if (std::none_of(cases.begin(), cases.end(), [&](const ListedCase& one) { return IdSelects(id, one.name); })) {
      unknown.push_back(id);
    }
  }
  std::erase_if(cases, [&](const ListedCase& one) {
    return !ids.empty() &&
           std::none_of(ids.begin(), ids.end(), [&](const auto& id) { return IdSelects(id, one.name); });
  });
  return unknown;
}

}  // namespace dumpdiff
