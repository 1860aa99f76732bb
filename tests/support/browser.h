#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include "formats/text/strings.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {

class Page : public ::testing::Test {
 protected:
  void SetUp() override {
    if (Shell(dir_, "command -v chromium").status != 0) GTEST_SKIP() << "chromium is not on PATH";
  }

  // Opens the page in Chromium and returns the value of a function body that runs after the page's own scripts.
  std::string Evaluate(const std::string& body, const std::string& address = "") const {
    dir_.Write("probe.html", ReadWholeFile(dir_ / "dumpdiff-out/report.html") + R"(<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        const texts = (selector) => all(selector).map((node) => node.textContent);
        const press = (node, key) => node.dispatchEvent(new KeyboardEvent('keydown', {key}));
        const follow = (selector, words) => all(selector).find((node) => node.textContent.includes(words)).click();
        const column = (title) => texts(`#rows td:nth-child(${texts('#rows th').findIndex((text) => text.startsWith(title)) + 1})`);
        const distinct = (values) => [...new Set(values)].sort();
        document.documentElement.textContent = '[[' + (() => { {)" +
                                 body + "} })() + ']]';</script>");
    const Finished browser = Shell(
        dir_,
        fmt::format("chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
                    "--disable-component-update --disable-sync {} --user-data-dir=profile --dump-dom "
                    "--window-size=1280,900 \"file://$PWD/probe.html\"{}",
                    geteuid() == 0 ? "--no-sandbox" : "", ShellQuoted(address)));
    if (browser.out.find("<script") != std::string::npos) return "the script failed";
    const size_t begin = browser.out.find("[[") + 2;
    return browser.out.substr(begin, browser.out.rfind("]]") - begin);
  }

  TempDir dir_;
};

}  // namespace dumpdiff::testing
