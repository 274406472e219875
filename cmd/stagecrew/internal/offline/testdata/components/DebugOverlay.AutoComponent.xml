<Component Name="DebugOverlay" OmitFromClientServerVersionHandshake=" TRUE "/>
