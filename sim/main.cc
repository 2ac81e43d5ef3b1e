#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <exception>
#include <string>
#include <vector>

#include "sim/machine/dmem_mount.h"
#include "sim/machine/machine.h"
#include "sim/supervisor/control.h"
#include "sim/supervisor/supervisor.h"

int main(int argc, char** argv) {
  namespace sim = amvgpu::sim;
  constexpr int kFailed = 125;  // apart from what commands usually return

  CLI::App app("Simulated AMD GPUs under the real ROCm runtime.", "amvgpu-sim");
  app.require_subcommand(1);

  std::string models;
  for (const sim::Model& model : sim::Models()) models += fmt::format(" {}", model.name);
  std::vector<std::string> gpus;
  std::vector<std::string> command;
  CLI::App* const run = app.add_subcommand("run", "Run a command on simulated GPUs");
  run->add_option("--gpu", gpus,
                  "Cards to add, or none; may be repeated. Default: mi300x. Models:" + models)
      ->type_name("MODEL[:N[:MODE]]")
      ->allow_extra_args(false);
  bool with_dmem = false;
  run->add_flag(
      "--dmem", with_dmem,
      fmt::format("Show the cgroups, with a dmem controller, in {}", sim::kDmemMountPoint));
  std::string release = "7.3";
  run->add_option("--kernel", release, "The release of Linux to imitate")
      ->check(CLI::IsMember({"6.12", "7.3"}))
      ->capture_default_str();
  int minors = sim::kMaxDrmDevices;
  run->add_option("--drm-minors", minors, "A partition that gets none is left out")
      ->check(CLI::Range(1, sim::kMaxDrmDevices))
      ->capture_default_str();
  int number = 1;
  run->add_option("--machine", number, "Machines of different numbers have different card ids")
      ->check(CLI::Range(1, 255))
      ->capture_default_str();
  run->add_option("command", command, "The command, after --")->required();

  std::string address;
  std::string fault;
  CLI::App* const inject = app.add_subcommand("fault", "From inside: change what a card reports");
  inject->add_option("address", address, "The card's PCI address")->required();
  inject->add_option("fault", fault, sim::kFaultNames)->required();

  bool renumber = false;
  CLI::App* const reload = app.add_subcommand("reload", "From inside: unload and load the driver");
  reload->add_flag("--renumber", renumber, "Probe the cards in reverse order, as a reboot may");
  CLI::App* const populate = app.add_subcommand(
      "populate-save-areas", "From inside: make new queues' save areas take real host memory");
  int pid = 0;
  CLI::App* const pause = app.add_subcommand(
      "pause", "From inside: show a process as idle. Otherwise it computes while it has a queue");
  CLI::App* const resume = app.add_subcommand("resume", "From inside: show it as computing again");
  for (CLI::App* const each : {pause, resume})
    each->add_option("pid", pid, "As `status` lists it")->required();
  app.add_subcommand("status", "From inside: print each process's memory and queues as JSON");

  try {
    app.parse(argc, argv);
    if (run->parsed()) {
      if (gpus.empty()) gpus = {"mi300x"};
      sim::Machine machine(gpus, {release == "6.12", minors}, number);
      return sim::Supervise(machine, with_dmem, command);
    }
    if (inject->parsed()) {
      sim::SendControl(address + " " + fault);
    } else if (reload->parsed()) {
      sim::SendControl(renumber ? "reload renumber" : "reload");
    } else if (pause->parsed() || resume->parsed()) {
      sim::SendControl(fmt::format("{} {}", pause->parsed() ? "pause" : "resume", pid));
    } else if (populate->parsed()) {
      sim::SendControl("populate-save-areas");
    } else {
      fmt::print("{}\n", sim::SendControl("status"));
    }
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kFailed;
  } catch (const std::exception& error) {
    fmt::print(stderr, "amvgpu-sim: {}\n", error.what());
    return kFailed;
  }
}
