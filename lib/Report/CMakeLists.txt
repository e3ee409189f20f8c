kernel_library(KernelReport
  Listing.cpp
  Remedies.cpp
  Report.cpp
  ReportPage.cpp
  Timeline.cpp)
