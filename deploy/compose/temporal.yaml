# Temporal's dynamic configuration, as the local stack has it.
# By default these throttles put 100 ms under every activity and 1 s under every timer.
history.transferProcessorMaxPollRPS: [{value: 1000}]
history.timerProcessorMaxPollRPS: [{value: 1000}]
history.visibilityProcessorMaxPollRPS: [{value: 1000}]
history.timerProcessorMaxTimeShift: [{value: 10ms}]
# A forgotten run is deleted only once its end is acknowledged, by default up to 30 s later.
history.transferProcessorUpdateAckInterval: [{value: 2s}]
history.visibilityProcessorUpdateAckInterval: [{value: 2s}]
frontend.enableServerVersionCheck: [{value: false}]
