<Component Name="Door">
  <NetworkProperty Name="open"Type="bool"/>
</Component>
