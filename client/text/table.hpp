#pragma once

#include "client/text/terminal.hpp"
