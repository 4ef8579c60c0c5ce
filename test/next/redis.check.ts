import { testSite } from './suite.ts';

testSite('redis');
