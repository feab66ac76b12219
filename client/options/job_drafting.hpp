#pragma once

#include "client/options/job_options.hpp"
