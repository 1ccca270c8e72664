// Register calls that are written in terms of others.
#pragma once
