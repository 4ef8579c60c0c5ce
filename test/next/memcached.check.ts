import { testSite } from './suite.ts';

testSite('memcached');
