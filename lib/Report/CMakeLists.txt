kernel_library(KernelReport
  Listing.cpp
  Report.cpp
  ReportPage.cpp
  Timeline.cpp)
