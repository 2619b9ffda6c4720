<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's defaults, without type propagation. With it, Fast DDS 3 holds back a publisher or subscription
  until it has fetched its type, and may lose one that is announced meanwhile. ROS matches types by name.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="network" is_default_profile="true">
    <rtps>
      <propertiesPolicy>
        <properties><property><name>fastdds.type_propagation</name><value>disabled</value></property></properties>
      </propertiesPolicy>
    </rtps>
  </participant>
</profiles>
