// Each view as text. "" means that there is nothing to show.
#pragma once

#include "base/json.h"
#include "cli/text/table.h"

namespace amvgpu::console {

using Page = std::string (*)(const json::value& view, const Style& style);

std::string GpusPage(const json::value& view, const Style& style);
std::string TopPage(const json::value& view, const Style& style);
std::string AdvicePage(const json::value& view, const Style& style);
std::string MovesPage(const json::value& view, const Style& style);
std::string ExplainPage(const json::value& view, const Style& style);
std::string DoctorPage(const json::value& view, const Style& style);
std::string ZonesPage(const json::value& view, const Style& style);
std::string ProjectsPage(const json::value& view, const Style& style);
std::string ProjectPage(const json::value& view, const Style& style);
std::string ProjectTreePage(const json::value& view, const Style& style);
std::string UsersPage(const json::value& view, const Style& style);
std::string UsagePage(const json::value& view, const Style& style);
std::string PartitionPage(const json::value& view, const Style& style);

}  // namespace amvgpu::console
