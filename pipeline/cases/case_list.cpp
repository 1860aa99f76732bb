#include "pipeline/cases/case_list.h"

#include <algorithm>
#include <set>

#include "formats/io/directory.h"
#include "pipeline/cases/case_source.h"

namespace dumpdiff {
namespace {

// `above` has the folders on the way here, to which a link may lead back.
void CollectCaseFolders(const std::string& root, const std::string& name, std::set<std::string>& above,
                        std::vector<ListedCase>& cases) {
  const std::string path = JoinPath(root, name);
  const auto [entry, is_new] = above.insert(CanonicalPath(path));
  if (!is_new) return;
  std::vector<std::string> files;
  std::vector<std::string> folders;
  const Status listed = Directory(path).List(
      [&](std::string_view inside, bool is_folder) { (is_folder ? folders : files).emplace_back(inside); });
  if (!listed || IsCaseFolder(files)) cases.push_back({name.empty() ? "." : name});
  for (const std::string& folder : folders) {
    if (!folder.starts_with('.') && folder != "lost+found")
      CollectCaseFolders(root, JoinPath(name, folder), above, cases);
  }
  above.erase(entry);
}

bool IdSelects(const std::string& id, const std::string& name) {
  const std::string last = BaseName(name);
  return id == "all" || id == name || id == last || last.starts_with(id + '_') ||
         (id.find('/') != std::string::npos && name.starts_with(id + '_'));
}

}  // namespace

Result<std::vector<ListedCase>> FindCaseFolders(const std::string& root) {
  if (!IsFolder(root)) return Fail("{}: there is no such folder", root);
  std::set<std::string> above;
  std::vector<ListedCase> cases;
  CollectCaseFolders(root, "", above, cases);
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
