<?xml version="1.0" encoding="UTF-8"?>
<!-- The Java clients. Each profile serves the folder of its name, and has a class path of its own,
     since the two need different versions of Netty. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowlock</groupId>
  <artifactId>compat</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>2.0.17</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>redis</id>
      <dependencies>
        <dependency>
          <groupId>org.redisson</groupId>
          <artifactId>redisson</artifactId>
          <version>4.8.0</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>zookeeper</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.curator</groupId>
          <artifactId>curator-recipes</artifactId>
          <version>5.9.0</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
